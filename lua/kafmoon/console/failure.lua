-- How a subcommand ends early: with one line and an exit status, never a traceback.
local errors = require "kafmoon.errors"
local text = require "kafmoon.text"

local failure = { FAILED = 1, MISUSE = 2 }

---@class kafmoon.console.Failure
---@field status integer
---@field message? string
local Failure = {}

function Failure:__tostring()
  return self.message or ""
end

---@param value any
---@return boolean
function failure.is(value)
  return getmetatable(value) == Failure
end

---@param message any
function failure.say(message)
  io.stderr:write("kafmoon: " .. text.printable(tostring(message)) .. "\n")
end

---@param status integer
---@param message? string
function failure.exit(status, message)
  error(setmetatable({ status = status, message = message }, Failure), 0)
end

---@param format string
---@param ... any
function failure.raise(format, ...)
  failure.exit(failure.FAILED, format:format(...))
end

---@param format string
---@param ... any
function failure.misuse(format, ...)
  failure.exit(failure.MISUSE, format:format(...))
end

---Raises the error of a call, even if a partial result came with it.
---@generic T
---@param result T?
---@param err any
---@return T
function failure.check(result, err)
  if err then error(err, 0) end
  return result
end

---@param ok boolean
---@param ... any
---@return any ...
local function blame_user(ok, ...)
  if ok then return ... end
  local raised = ...
  if type(raised) ~= "string" or raised:find "interrupted!$" then error(raised, 0) end
  failure.misuse("%s", (raised:gsub("^[^\n]-:%d+: ", "", 1)))
end

---Calls the library with what the user typed, so that its complaints become misuse of the command.
---@param fn function
---@param ... any
---@return any ...
function failure.as_typed(fn, ...)
  return blame_user(pcall(fn, ...))
end

---For xpcall.
---@param raised any
---@return kafmoon.console.Failure
function failure.classify(raised)
  if failure.is(raised) then return raised end
  if errors.is(raised) then return { status = failure.FAILED, message = tostring(raised) } end
  if tostring(raised):find "interrupted!$" then return { status = 130 } end
  io.stderr:write(debug.traceback("kafmoon: internal error: " .. tostring(raised), 2), "\n")
  return { status = failure.FAILED }
end

return failure
