-- Tasks: user functions that run side by side, each until it waits.
local Condition = require "kafmoon.runtime.condition"
local Waiter = require "kafmoon.runtime.waiter"
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local scheduler = require "kafmoon.runtime.scheduler"
local time = require "kafmoon.runtime.time"

---@class kafmoon.Task
---@field state "running"|"finished"|"failed"|"cancelled"
---@field fn function
---@field values table its arguments, and then its results
---@field raised any
---@field ended kafmoon.Condition
---@field cancelling boolean its next wait raises
---@field waiter kafmoon.Waiter|false
---@field watchers integer calls of wait_all that include it
local Task = {}
Task.__index = Task

function Task:__tostring()
  return "kafmoon task (" .. self.state .. ")"
end

---@param task kafmoon.Task
---@param ok boolean
---@param ... any
local function finish(task, ok, ...)
  local captured = ...
  if ok then
    task.state, task.values = "finished", { n = select("#", ...), ... }
  else
    task.raised = type(captured) == "table" and captured.raised or captured
    local cancelled = errors.is(task.raised) and task.raised.name == "CANCELLED"
    task.state = cancelled and "cancelled" or "failed"
    local awaited = task.ended.count > task.ended.departed or task.watchers > 0
    if not cancelled and not awaited then scheduler.report("a task", captured) end
  end
  task.ended:notify()
end

---@param task kafmoon.Task
local function run(task)
  if task.cancelling then
    return finish(task, false, { raised = errors.new("CANCELLED", "the task was cancelled") })
  end
  local thread = coroutine.running()
  Waiter.tasks[thread] = task
  finish(task, xpcall(task.fn, scheduler.capture, unpack(task.values, 1, task.values.n)))
  Waiter.tasks[thread] = nil
end

---@param task kafmoon.Task
local function start(task)
  scheduler.host.start_thread(run, task)
end

---Starts `fn(...)` as a task, once the caller next waits.
---@param fn function
---@param ... any
---@return kafmoon.Task?
---@return kafmoon.Error?
function Task.spawn(fn, ...)
  misuse.check("what spawn runs", fn, "function")
  local started, err = scheduler.start()
  if not started then return nil, err end
  local task = setmetatable({
    state = "running",
    fn = fn,
    values = { n = select("#", ...), ... },
    ended = Condition.new(),
    cancelling = false,
    waiter = false,
    watchers = 0,
  }, Task)
  scheduler.host.shield(scheduler.defer, start, task)
  return task
end

---Makes the task's current or next wait raise CANCELLED. Later waits work, so it can tidy up.
function Task:cancel()
  if self.state ~= "running" then return end
  self.cancelling = true
  if self.waiter then scheduler.host.shield(self.waiter.wake, self.waiter, "cancelled") end
end

---@param task kafmoon.Task
---@param deadline number
---@return kafmoon.Error?
local function await(task, deadline)
  if task.state ~= "running" then return nil end
  if task == Waiter.current_task() then
    return errors.new("DEADLOCK", "a task cannot wait for itself")
  end
  local _, err = task.ended:wait(deadline)
  if task.state ~= "running" then return nil end
  if err ~= Condition.EXPIRED then return err end
  return errors.new("WAIT_TIMED_OUT", "the task is still running")
end

---The function's results, or its error raised again; `nil, err` if it is unfinished or cancelled.
---@param timeout? number
---@return any ...
function Task:wait(timeout)
  local err = await(self, time.deadline(timeout))
  if err then return nil, err end
  if self.state == "failed" then error(self.raised, 0) end
  if self.state == "cancelled" then return nil, self.raised end
  return unpack(self.values, 1, self.values.n)
end

---@param tasks kafmoon.Task[]
---@param deadline number
---@return kafmoon.Error?
local function await_each(tasks, deadline)
  for _, task in ipairs(tasks) do
    local err = await(task, deadline)
    if err then return err end
  end
end

---Waits for all the tasks, and lists the first result of each. Raises the first one's error.
---@param tasks kafmoon.Task[]
---@param timeout? number
---@return any[]?
---@return kafmoon.Error?
function Task.wait_all(tasks, timeout)
  misuse.check("the list of tasks", tasks, "table")
  local deadline = time.deadline(timeout)
  for i, task in ipairs(tasks) do
    if getmetatable(task) ~= Task then misuse.raise("item %d of the list is not a task", i) end
  end
  for _, task in ipairs(tasks) do
    task.watchers = task.watchers + 1
  end
  local returned, err = pcall(await_each, tasks, deadline)
  local results, failed = {}, nil
  for i, task in ipairs(tasks) do
    task.watchers = task.watchers - 1
    if task.state == "finished" then results[i] = task.values[1] end
    -- Only one error can be raised, so the others are logged.
    if task.state == "failed" and (failed or not returned) then
      scheduler.report("a task", { raised = task.raised, traceback = "" })
    elseif task.state == "failed" then
      failed = task
    end
  end
  if not returned then error(err, 0) end
  if failed then error(failed.raised, 0) end
  if err then return nil, err end
  return results
end

function Task.cancel_all()
  for _, task in pairs(Waiter.tasks) do
    task:cancel()
  end
end

return Task
