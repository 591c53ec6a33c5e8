-- The nginx timer that runs the scheduler in a worker. C posts its semaphore when events wait, and
-- Lua does when there is something to send.
local Task = require "kafmoon.runtime.task"
local exit = require "kafmoon.runtime.exit"
local log = require "kafmoon.log"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local scheduler = require "kafmoon.runtime.scheduler"
local semaphore = require "ngx.semaphore"

local pump = {
  alive = false,
  ---The semaphores of handlers and timers that wait, other than tasks.
  sleepers = {}, ---@type table<table, boolean>
}

local ngx = rawget(_G, "ngx")

local LONG_TIME = 24 * 3600
local ROUNDS = 8 -- then nginx gets a turn
local RESTART_AFTER = 0.1
-- nginx frees a timer's finished threads only when the timer itself ends.
local THREADS_PER_TIMER = 1000

local wakeup, awake, requested_at, threads, sentinel_set = nil, false, 0, 0, false

---@return ffi.cdata* semaphore for C to post
function pump.prepare()
  wakeup = wakeup or semaphore.new()
  return wakeup.sem
end

---@param fn function
---@param arg any
function pump.start_thread(fn, arg)
  threads = threads + 1
  local forbidden = scheduler.forbidden
  scheduler.forbidden = false
  ngx.thread.spawn(fn, arg)
  scheduler.forbidden = forbidden
end

local function work()
  for _ = 1, ROUNDS do
    if scheduler.has_work() then scheduler.run(false) end
    local events = native.km_loop_settle(loop.pointer)
    if not events and not scheduler.has_work() then return LONG_TIME end
    if events then scheduler.run(true) end
  end
  native.km_loop_flush(loop.pointer)
  return 0.001
end

-- An aborted request no longer waits on its semaphore, and holds nothing up.
---@return boolean
local function has_sleepers()
  for sleeper in pairs(pump.sleepers) do
    if sleeper:count() < 0 then return true end
  end
  return false
end

-- nginx runs a pending timer early when it quits, which is how an idle pump finds out.
---@param premature boolean
local function sentinel(premature)
  sentinel_set = not premature and ngx.timer.at(LONG_TIME, sentinel)
  if not premature then return end
  pump.kick()
  native.km_loop_kick(loop.pointer) -- or nginx may sleep before it resumes the pump
end

local run

---@return boolean
local function request_timer()
  requested_at = native.km_now()
  local called, ok, problem = pcall(ngx.timer.at, 0, run)
  if not ok and called then log.write("error", "cannot start a timer: " .. problem) end
  return called and ok
end

local function serve()
  threads = 0
  while true do
    awake = true
    local pause = work()
    if ngx.worker.exiting() then
      if exit.advance() and not has_sleepers() then
        Task.cancel_all()
        work()
        if exit.advance() then return end
      end
      pause = exit.INTERVAL
    end
    if threads >= THREADS_PER_TIMER and request_timer() then return true end
    awake = false
    wakeup:wait(pause)
  end
end

-- nginx silently drops a timer when lua_max_running_timers is reached, so only the pump itself can
-- say that it is alive.
function run()
  if pump.alive then return end
  pump.alive = true
  if not sentinel_set and not ngx.worker.exiting() then sentinel(false) end
  local ok, handed_over = xpcall(serve, scheduler.capture)
  pump.alive, awake = false, false
  if not ok then scheduler.report("kafmoon's pump", handed_over) end
  if handed_over ~= true then requested_at = 0 end
end

---@param premature? boolean
local function check_started(premature)
  if not premature and not pump.alive then pump.kick() end
end

---Sees that the pump runs soon. It never yields.
function pump.kick()
  if awake then return end
  if pump.alive then
    awake = true
    wakeup:post(1)
  elseif native.km_now() - requested_at > RESTART_AFTER and request_timer() then
    ngx.timer.at(1, check_started)
  end
end

return pump
