-- The one way to wait, in a workflow, a task, a script's main chunk or an nginx handler.
local Waiter = require "kafmoon.runtime.waiter"
local errors = require "kafmoon.errors"
local new_table = require "table.new"
local scheduler = require "kafmoon.runtime.scheduler"

---@class kafmoon.Condition
---@field count integer
---@field departed integer
---@field on_abandon? fun(self: kafmoon.Condition) called if a waiter is cancelled or interrupted
---@field [integer] kafmoon.Waiter
---@field [string] any
local Condition = {}
Condition.__index = Condition

local running, isyieldable = coroutine.running, rawget(coroutine, "isyieldable")

---@return kafmoon.Condition
function Condition.new()
  -- Most have one waiter and a few fields of their owner's, and growing a table is slow.
  local self = new_table(1, 7)
  self.count, self.departed = 0, 0
  return setmetatable(self, Condition)
end

-- The JIT cannot compile `running`, so it is asked only when it must be.
---@return boolean
local function on_scheduler_thread()
  return scheduler.running and scheduler.running == running()
end

---@return boolean
local function can_yield_to_scheduler()
  return on_scheduler_thread() and (not isyieldable or isyieldable())
end

---Why the running code may not wait, if it may not.
---@return kafmoon.Error?
function Condition.cannot_wait()
  if scheduler.forbidden then
    local advice = "%s may not wait; use kafka.spawn, or a call that takes a callback"
    return errors.new("CANNOT_WAIT", advice:format(scheduler.forbidden))
  end
  local host_refusal = scheduler.host.cannot_wait
  if host_refusal and not on_scheduler_thread() then return host_refusal() end
end

---@param thread thread
local function resume_later(thread)
  scheduler.defer(scheduler.resume, thread)
end

---@param condition kafmoon.Condition
---@param deadline number
---@return kafmoon.Outcome
local function park(condition, deadline)
  if not can_yield_to_scheduler() then return scheduler.host.wait(condition, deadline) end
  local waiter = Waiter.new(condition, deadline, resume_later, scheduler.running)
  scheduler.yield()
  return waiter.outcome --[[@as kafmoon.Outcome]]
end

-- Deadlines pass all the time, as in every sleep, so they share one error.
local EXPIRED = errors.new("WAIT_TIMED_OUT", "the wait reached its deadline")
Condition.EXPIRED = EXPIRED

---Waits for `notify`. Raises if the task is cancelled, or on Ctrl-C.
---@param deadline? number
---@return boolean? notified
---@return kafmoon.Error?
function Condition:wait(deadline)
  local err = Condition.cannot_wait()
  if not err then err = select(2, scheduler.start()) end
  if err then return nil, err end

  local task = Waiter.current_task()
  local outcome = not (task and task.cancelling) and park(self, deadline or math.huge)
  if task and task.cancelling then
    task.cancelling, outcome = false, "cancelled"
  end
  if outcome == "notified" then return true end
  if outcome == "expired" then return nil, EXPIRED end
  if outcome == "deadlock" then
    return nil, errors.new("DEADLOCK", "nothing that is running could ever end this wait")
  end
  if self.on_abandon then self:on_abandon() end
  if outcome == "interrupted" then error("interrupted!", 0) end
  error(errors.new("CANCELLED", "the task was cancelled"), 0)
end

---Wakes all who wait now. They run later, not inside this call.
function Condition:notify()
  local count = self.count
  if count == 0 then return end
  self.count, self.departed = 0, 0
  for i = 1, count do
    local waiter = self[i]
    self[i] = nil
    waiter:wake("notified")
  end
end

return Condition
