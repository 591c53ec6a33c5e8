-- One wait: it is woken once, by its condition, its deadline or a cancellation.
local loop = require "kafmoon.runtime.loop"
local scheduler = require "kafmoon.runtime.scheduler"

---@alias kafmoon.Outcome "notified"|"expired"|"cancelled"|"interrupted"|"deadlock"

---@class kafmoon.Waiter
---@field condition kafmoon.Condition
---@field outcome kafmoon.Outcome|false
---@field id integer|false
---@field wake_up fun(sleeper: any)|false
---@field sleeper any
local Waiter = {}
Waiter.__index = Waiter

---The task that runs on each coroutine.
---@type table<thread, kafmoon.Task>
Waiter.tasks = {}

---@return kafmoon.Task?
function Waiter.current_task()
  return Waiter.tasks[scheduler.running or coroutine.running()]
end

---@param condition kafmoon.Condition
---@param deadline number
---@param wake_up fun(sleeper: any)|false
---@param sleeper any
---@return kafmoon.Waiter
function Waiter.new(condition, deadline, wake_up, sleeper)
  local self = setmetatable(
    { condition = condition, outcome = false, id = false, wake_up = wake_up, sleeper = sleeper },
    Waiter
  )
  local count = condition.count + 1
  condition[count], condition.count = self, count
  if deadline < math.huge then loop.set_alarm(self, deadline) end
  local task = Waiter.current_task()
  if task then task.waiter = self end
  return self
end

-- Waiters that left are swept out in bulk, so a condition that is never notified does not grow.
---@param condition kafmoon.Condition
local function note_departure(condition)
  condition.departed = condition.departed + 1
  if condition.departed * 2 < condition.count then return end
  local kept = 0
  for i = 1, condition.count do
    local waiter = condition[i]
    condition[i] = nil
    if not waiter.outcome then
      kept = kept + 1
      condition[kept] = waiter
    end
  end
  condition.count, condition.departed = kept, 0
end

---All the tidying is done here, since the code after a wait may never run.
---@param outcome kafmoon.Outcome
function Waiter:wake(outcome)
  if self.outcome then return end
  self.outcome = outcome
  if self.id then loop.release(self) end
  if outcome ~= "notified" then note_departure(self.condition) end
  if self.wake_up then self.wake_up(self.sleeper) end
end

function Waiter:on_alarm()
  self:wake("expired")
end

return Waiter
