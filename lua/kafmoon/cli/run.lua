-- `kafmoon run`: a script, with a tidy end however it stops.
local Task = require "kafmoon.runtime.task"
local failure = require "kafmoon.console.failure"
local globals = require "kafmoon.console.globals"
local on_stop = require "kafmoon.cli.on_stop"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"

-- After a signal: the time to finish a record and return, and then to tidy up after a cancel.
local FINISH_SECONDS, TIDY_SECONDS = 5, 2

---@param raised any
---@return any
local function with_traceback(raised)
  if type(raised) == "table" and raised.name == "CANCELLED" then return nil end
  if failure.is(raised) then return raised end
  local frames =
    debug.traceback("", 2):gsub("\n\t%[C%]: in function 'xpcall'\n[^\n]*/run%.lua.*", "")
  return text.printable(tostring(raised)) .. frames:gsub("[^\n\t]+", text.printable)
end

---@param script function
---@param words string[]
---@return any? problem
local function call(script, words)
  local returned, problem = xpcall(script, with_traceback, unpack(words))
  return not returned and problem or nil
end

---@param session kafmoon.console.Session
---@param arguments table
---@return integer? status
return function(session, arguments)
  local path = arguments.script
  local script, problem = loadfile(path ~= "-" and path or nil)
  if not script then
    failure.exit(tostring(problem):find "^cannot " and failure.MISUSE or failure.FAILED, problem)
  end
  package.path = package.path .. ";" .. (path:match "^(.*/)" or "./") .. "?.lua"
  _G.arg = { [0] = path, unpack(arguments.args) }
  globals.install(session)

  local changed, signalled = runtime.condition(), false
  on_stop(function()
    signalled = true
    changed:notify()
  end)
  local handles_signals, on_signal = false, runtime.on_signal
  require("kafmoon").on_signal = function(...)
    handles_signals = true
    return on_signal(...)
  end

  -- A task, since only a task can be cancelled.
  local task = assert(runtime.spawn(function()
    problem = call(script --[[@as function]], arguments.args)
    changed:notify()
  end))
  while task.state == "running" and not signalled do
    changed:wait()
  end
  if task.state == "running" and (session:stop_consumers() or handles_signals) then
    task:wait(FINISH_SECONDS)
  end
  if task.state == "running" then
    Task.cancel_all()
    task:wait(TIDY_SECONDS)
  end
  if failure.is(problem) then error(problem, 0) end
  if not problem then return 0 end
  io.stderr:write("kafmoon: ", problem, "\n")
  return failure.FAILED
end
