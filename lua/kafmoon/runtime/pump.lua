-- The nginx timer that runs the scheduler in a worker. C posts its semaphore when events wait, and
-- Lua does when there is something to send. Tasks and callbacks are its light threads.
local log = require "kafmoon.log"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local quitting = require "kafmoon.runtime.quitting"
local scheduler = require "kafmoon.runtime.scheduler"
local semaphore = require "ngx.semaphore"
local sleepers = require "kafmoon.runtime.sleepers"

local pump = {}

local ngx = rawget(_G, "ngx")
local now, exiting, shared = native.km_now, ngx.worker.exiting, native.km_nginx_pump()

local SLICE = 0.005 -- seconds for which kafmoon may keep nginx from its other requests
local ROUNDS = 8
local WATCH_INTERVAL, IDLE_PAUSE, ASK_AGAIN_AFTER = 1, 5, 0.1
-- nginx frees a timer's finished threads only when the timer itself ends.
local THREADS_PER_TIMER = 1000

local wakeup
local timers = 0 -- how many have begun to pump; each takes over from the one before
local alive, watching, turned = false, false, false
local asked_at, due_since, threads = 0, 0, 0

function pump.prepare()
  wakeup = assert(semaphore.new())
  shared.semaphore = wakeup.sem
end

---For when the Lua state closes, which frees the semaphore.
function pump.forget()
  if wakeup then shared.semaphore = nil end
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

---Writes what is queued, and sets the loop's timer.
---@return boolean idle
local function settle()
  return native.km_loop_settle(loop.pointer) == 0 and not scheduler.has_work()
end

---@return boolean finished
local function work()
  for _ = 1, ROUNDS do
    scheduler.run(true)
    if settle() then return true end
  end
  return false
end

-- nginx runs a posted semaphore before it polls again, so the pump and its threads could wake each
-- other for ever. This comes back only through nginx's poll.
local function give_way()
  shared.giving_way = true
  native.km_loop_kick(loop.pointer)
  wakeup:wait(IDLE_PAUSE)
end

local run, watch

local function ask_for_timer()
  if now() - asked_at < ASK_AGAIN_AFTER or ngx.get_phase() == "exit_worker" then return end
  asked_at = now()
  local ok, problem = ngx.timer.at(0, run)
  if not ok then log.write("error", "cannot start a timer: " .. problem) end
  watching = watching or ngx.timer.every(WATCH_INTERVAL, watch)
end

---@param serial integer
local function serve(serial)
  local finished = true
  while serial == timers do
    shared.awake, turned = true, true
    if not finished or now() - shared.polled_at > SLICE then give_way() end
    if serial ~= timers then return end
    due_since, turned = now(), true
    finished = work()
    local pause = IDLE_PAUSE ---@type number?
    if exiting() then
      pause = quitting.advance()
      if not pause then return end
      finished = settle()
    end
    if threads >= THREADS_PER_TIMER then ask_for_timer() end
    if finished then
      shared.awake = false
      wakeup:wait(pause)
    end
  end
end

-- nginx drops a timer without telling its maker when lua_max_running_timers is reached, so a pump
-- counts as alive, and its predecessor stops, only once it runs.
function run()
  if alive and threads < THREADS_PER_TIMER then return end
  if native.km_nginx_watch(loop.pointer) == 0 then return end -- nginx has logged why
  timers, threads, asked_at = timers + 1, 0, 0
  if alive then wakeup:post(1) end
  alive = true
  local serial = timers
  local ok, captured = xpcall(serve, scheduler.capture, serial)
  if serial == timers then alive = false end
  if not ok then
    scheduler.report("kafmoon's pump", captured --[[@as string]])
  end
end

function pump.revive()
  if not alive then ask_for_timer() end
end

---Sees that the pump runs soon. It never yields.
function pump.kick()
  if exiting() then quitting.note_use() end
  if not alive then return ask_for_timer() end
  if shared.awake then return end
  shared.awake, due_since = true, now()
  wakeup:post(1)
end

---Whether the running code has kept the pump, and so nginx, waiting for too long.
---@return boolean
function pump.overdue()
  pump.kick()
  return alive and now() - due_since > 2 * SLICE
end

-- nginx also runs a pending timer early when it quits, which is how an idle pump finds out.
---@param premature boolean
function watch(premature)
  if alive and not turned and not premature then
    alive, scheduler.callbacks_running = false, 0
    log.write("error", "a task or callback called ngx.exit, which ended the others too")
  end
  turned = false
  sleepers.sweep()
  pump.kick()
  if premature then native.km_loop_kick(loop.pointer) end -- or nginx may sleep before the pump runs
end

return pump
