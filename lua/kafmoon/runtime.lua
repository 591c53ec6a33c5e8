-- What the layers above use of the runtime. It picks the host: nginx, or a script of its own.
local Condition = require "kafmoon.runtime.condition"
local Task = require "kafmoon.runtime.task"
local Timer = require "kafmoon.runtime.timer"
local errors = require "kafmoon.errors"
local exit = require "kafmoon.runtime.exit"
local input = require "kafmoon.runtime.input"
local scheduler = require "kafmoon.runtime.scheduler"
local signals = require "kafmoon.runtime.signals"
local time = require "kafmoon.runtime.time"

local host = require(rawget(_G, "ngx") and "kafmoon.runtime.nginx" or "kafmoon.runtime.standalone")
scheduler.host = host

local runtime = {
  host_name = host.name,
  start = scheduler.start,

  now = time.now,
  deadline = time.deadline,
  sleep = time.sleep,
  sleep_until = time.sleep_until,
  timer = Timer.new,
  condition = Condition.new,
  cannot_wait = Condition.cannot_wait,

  defer = scheduler.defer,
  workflow = scheduler.workflow,
  callback = scheduler.callback,
  protect = scheduler.protect,
  on_collect = scheduler.on_collect,
  breathe = host.breathe,
  shield = host.shield,
  kick = function()
    scheduler.host.kick()
  end,

  spawn = Task.spawn,
  wait_all = Task.wait_all,
  on_signal = signals.on_signal,
  wait_readable = input.wait_readable,
  read = input.read,
  lines = input.lines,

  join_exit = exit.join,
  leave_exit = exit.leave,
  drain = exit.drain,
}

---From a workflow: runs user code that may wait on a thread of the host's, and waits for it.
---@param deadline number
---@param fn function
---@param ... any
---@return boolean ok
---@return any ... its results, or the error
function runtime.await_user(deadline, fn, ...)
  local arguments, ended = { n = select("#", ...), ... }, Condition.new()
  local results
  local function keep(...)
    results = { n = select("#", ...), ... }
    ended:notify()
  end
  scheduler.callback(function()
    keep(xpcall(fn, scheduler.capture, unpack(arguments, 1, arguments.n)))
    if not results[1] then results[2] = scheduler.report("a callback", results[2]) end
  end)
  local _, err = ended:wait(deadline)
  if results then return unpack(results, 1, results.n) end
  if err ~= Condition.EXPIRED then return false, err end
  return false, errors.new("WAIT_TIMED_OUT", "a callback has not returned in time")
end

return runtime
