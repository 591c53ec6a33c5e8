-- Builds the Lua source of one codec function. Only the protocol tables feed it, never input.

---@class kafmoon.Source
---@field message kafmoon.Message
---@field private lines string[]
---@field private names integer
---@field private constants any[]
local Source = {}
Source.__index = Source

---Each codec is compiled once, so tracing a compiler's methods would only slow the start.
---@param class table
function Source.keep_interpreted(class)
  for _, method in pairs(class) do
    -- It raises inside a finalizer, where the drain at exit may be the first to need a codec.
    if type(method) == "function" then pcall(jit.off, method, true) end
  end
end

---@param message kafmoon.Message
---@return kafmoon.Source
function Source.new(message)
  return setmetatable({ message = message, lines = {}, names = 0, constants = {} }, Source)
end

---@param format string
---@param ... any
function Source:add(format, ...)
  self.lines[#self.lines + 1] = format:format(...)
end

---A variable name that nothing else has.
---@return string
function Source:variable()
  self.names = self.names + 1
  return "v" .. self.names
end

---An expression for any value.
---@param value any
---@return string
function Source:constant(value)
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) == "number" or type(value) == "boolean" then return tostring(value) end
  self.constants[#self.constants + 1] = value
  return ("constants[%d]"):format(#self.constants)
end

---@param parameters string
---@param helpers table<string, any> what the function may use, by name
---@return function
function Source:load(parameters, helpers)
  local head = { "local helpers, constants = ..." }
  for name in pairs(helpers) do
    head[#head + 1] = ("local %s = helpers.%s"):format(name, name)
  end
  local code = ("%s return function(%s)\n%s\nend"):format(
    table.concat(head, " "),
    parameters,
    table.concat(self.lines, "\n")
  )
  return assert(load(code, "=" .. self.message.name, "t", {}))(helpers, self.constants)
end

Source.keep_interpreted(Source)

return Source
