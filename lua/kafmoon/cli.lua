-- The `kafmoon` command. docs/cli.md describes it.
local Session = require "kafmoon.console.session"
local failure = require "kafmoon.console.failure"
local native = require "kafmoon.native"

local cli = {}

-- Each returns `function(session, arguments)`, which raises or gives an exit status.
local MODULES = {
  repl = "kafmoon.repl",
  run = "kafmoon.cli.run",
  produce = "kafmoon.cli.produce",
  consume = "kafmoon.cli.consume",
  topics = "kafmoon.cli.listings",
  groups = "kafmoon.cli.listings",
  nodes = "kafmoon.cli.listings",
  request = "kafmoon.cli.request",
}

-- These are over before compiling or collecting could pay.
local SHORT = { topics = true, groups = true, nodes = true, request = true }

---@param fn function
---@param ... any
---@return integer status
local function attempt(fn, ...)
  local returned, result = xpcall(fn, failure.classify, ...)
  if returned then return result or 0 end
  if result.message then failure.say(result.message) end
  return result.status or failure.FAILED
end

---@param words string[]
---@return integer status
function cli.main(words)
  local session
  local status = attempt(function()
    local arguments = require("kafmoon.cli.arguments")(words)
    local name = arguments.command or "repl"
    session = Session.new(arguments)
    local command = require(MODULES[name])
    if not SHORT[name] then
      jit.opt.start "hotloop=56" -- LuaJIT's default
      collectgarbage "restart"
    end
    return command(session, arguments)
  end)
  local closed = session and attempt(session.close, session) or 0
  if status == 0 and native.km_this_process().undelivered > 0 then return failure.FAILED end
  return status ~= 0 and status or closed
end

return cli
