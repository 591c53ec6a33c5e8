-- Waiting in nginx: a handler, a timer or a task sleeps on a semaphore, which its waiter posts.
local Waiter = require "kafmoon.runtime.waiter"
local native = require "kafmoon.native"
local scheduler = require "kafmoon.runtime.scheduler"
local semaphore = require "ngx.semaphore"

---@class kafmoon.Sleeper
---@field semaphore table
---@field waiter kafmoon.Waiter|false

local sleepers = {}

local MOST_SPARE = 1024
local PATIENCE = 1 -- seconds between two looks at the clock

---Those in use, and the spare ones.
---@type table<kafmoon.Sleeper, true>
local all = {}
local spare, spare_count = {}, 0

---@param sleeper kafmoon.Sleeper
local function post(sleeper)
  -- Once the worker drains by itself nobody will resume, and the semaphore may have been freed.
  if scheduler.host.name == "nginx" then sleeper.semaphore:post(1) end
end

---@return kafmoon.Sleeper
local function take()
  local sleeper = spare[spare_count]
  if sleeper then
    spare[spare_count], spare_count = nil, spare_count - 1
  else
    sleeper = { semaphore = assert(semaphore.new()), waiter = false }
    all[sleeper] = true
  end
  return sleeper
end

---@param condition kafmoon.Condition
---@param deadline number
---@param revive fun() starts the pump if it is not running
---@return kafmoon.Outcome
function sleepers.sleep(condition, deadline, revive)
  local sleeper = take()
  local waiter = Waiter.new(condition, deadline, post, sleeper)
  sleeper.waiter = waiter
  local posted = sleeper.semaphore:wait(PATIENCE)
  while not waiter.outcome do
    -- nginx may have no timer to spare for the pump, and then nobody else keeps the deadline.
    if native.km_now() > deadline then waiter:wake("expired") end
    revive()
    posted = sleeper.semaphore:wait(PATIENCE)
  end
  sleeper.waiter = false
  -- After a timeout the semaphore still holds its post, which would wake the next to use it.
  if posted and spare_count < MOST_SPARE then
    spare_count = spare_count + 1
    spare[spare_count] = sleeper
  else
    all[sleeper] = nil
  end
  return waiter.outcome --[[@as kafmoon.Outcome]]
end

---nginx drops the thread of an aborted request, so the code after its wait never runs.
---@param sleeper kafmoon.Sleeper in use
---@return boolean
local function has_thread(sleeper)
  -- A semaphore's count is its posts less its waiting threads.
  local posts = sleeper.waiter.outcome and 1 or 0
  return sleeper.semaphore:count() < posts
end

---Ends the waits that have lost their threads.
function sleepers.sweep()
  for sleeper in pairs(all) do
    local waiter = sleeper.waiter
    if waiter and not has_thread(sleeper) then
      all[sleeper] = nil
      local condition = not waiter.outcome and waiter.condition
      waiter:wake("cancelled")
      if condition and condition.on_abandon then
        scheduler.defer(condition.on_abandon, condition)
      end
    end
  end
end

---@return boolean handlers whether a request or a timer of the user's is waiting
---@return boolean tasks
function sleepers.waiting()
  local handlers, tasks, of_tasks = false, false, {}
  for _, task in pairs(Waiter.tasks) do
    of_tasks[task.waiter] = true
  end
  for sleeper in pairs(all) do
    if sleeper.waiter and has_thread(sleeper) then
      local of_task = of_tasks[sleeper.waiter] == true
      handlers, tasks = handlers or not of_task, tasks or of_task
    end
  end
  return handlers, tasks
end

return sleepers
