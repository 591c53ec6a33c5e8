-- Turns what was typed into a function, and what it raised into a message.
local misuse = require "kafmoon.misuse"

local chunks = {}

local NAME, KEEP = "=input", "__keep_locals"
local WHERE = "^input:(%d+): "

-- Pasted examples say `local`, and the next line expects to find the variable.
local function keep_locals()
  for index = 1, math.huge do
    local name, value = debug.getlocal(2, index)
    if not name then break end
    if name:find "^[%a_]" and name ~= KEEP then rawset(_G, name, value) end
  end
end

---@param source string
---@return function? chunk
---@return string? problem
---@return boolean? unfinished more lines may put it right
function chunks.compile(source)
  source = source:gsub("^%s*=", "return ")
  local chunk, as_expression = loadstring("return " .. source, NAME)
  local problem
  if not chunk then
    chunk, problem = loadstring(source, NAME)
  end
  if not chunk then
    ---@cast problem string
    ---@cast as_expression string
    -- `1 +` is no statement, yet it may become an expression.
    local unfinished = problem:find "'<eof>'$" or as_expression:find "'<eof>'$"
    return nil, chunks.tidy(problem), unfinished and not problem:find "unfinished string"
  end
  local keeping = source:find "%f[%w_]local%s"
    and loadstring(("local %s = ...; %s\n;%s()"):format(KEEP, source, KEEP), NAME)
  -- Compiled loops never notice Ctrl-C. What the chunk calls is still compiled.
  jit.off(keeping or chunk, true)
  if not keeping then return chunk end
  return function()
    keeping(keep_locals)
  end
end

---@param message string
---@return string
function chunks.tidy(message)
  local line = message:match(WHERE)
  if not line then return message end
  return (message:gsub(WHERE, line == "1" and "" or "line %1: "))
end

---The object whose method is missing is still on the stack of the function that failed.
---@return table<string, true>
local function nearby_names()
  local names = {}
  for index = 1, 250 do
    local slot, value = debug.getlocal(3, index)
    if not slot then break end
    local class = type(value) == "table" and (debug.getmetatable(value) or {}).__index
    for _, source in ipairs {
      type(value) == "table" and value or {},
      type(class) == "table" and class or {},
    } do
      for name, member in next, source do
        if type(member) == "function" then names[name] = true end
      end
    end
  end
  return names
end

---For xpcall: adds a suggestion to Lua's complaint about a name.
---@param raised any
---@return any
function chunks.explain(raised)
  if type(raised) ~= "string" then return raised end
  local kind, name = raised:match "attempt to %a+ (%a+) '([%w_]+)' %(a nil value%)$"
  if kind == "global" then raised = raised .. misuse.suggest(name, _G) end
  if kind == "method" or kind == "field" then
    raised = raised .. misuse.suggest(name, nearby_names())
  end
  if raised:find "/kafmoon/.*attempt to index local 'self'" then
    return "call a method with a colon, as in client:nodes()"
  end
  -- After a tail call, misuse blames the nearest line that is left, which is the command's own.
  raised = raised:gsub("^[^\n:]*kafmoon:%d+: ", "")
  return chunks.tidy(raised)
end

return chunks
