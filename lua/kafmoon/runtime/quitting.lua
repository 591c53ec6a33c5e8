-- A worker's graceful end. nginx lets it live while the pump does, so this says when that stops.
local Waiter = require "kafmoon.runtime.waiter"
local exit = require "kafmoon.runtime.exit"
local native = require "kafmoon.native"
local sleepers = require "kafmoon.runtime.sleepers"

local quitting = {}

local ngx = rawget(_G, "ngx")
local get_request = require("resty.core.base").get_request

-- Seconds. A task gets the longer time only while deliveries or handlers may be what it works for.
local TASK_GRACE, LONGEST_TASK_GRACE = 1, 10
local QUIET_INTERVAL = 0.05

---When each task's grace began.
---@type table<kafmoon.Task, number>
local noticed = setmetatable({}, { __mode = "k" })

---A request that still uses Kafka, such as a WebSocket, keeps the worker alive anyway. Its records
---must not be given up just because there are always some on their way.
function quitting.note_use()
  if get_request() and ngx.get_phase() ~= "timer" then exit.postpone() end
end

---@param grace number
---@return boolean spared whether a task still has time
local function cancel_tasks(grace)
  local now, spared = native.km_now(), false
  for _, task in pairs(Waiter.tasks) do
    noticed[task] = noticed[task] or now
    if now < noticed[task] + grace then
      spared = true
    else
      noticed[task] = now -- it may wait again to tidy up, and gets as long for that
      task:cancel()
    end
  end
  return spared
end

---@return number? pause until the next look; nil if the pump may end
function quitting.advance()
  local delivered, handlers, tasks = exit.advance(), sleepers.waiting()
  local spared = cancel_tasks(delivered and not handlers and TASK_GRACE or LONGEST_TASK_GRACE)
  if not delivered then return exit.INTERVAL end
  return (handlers or tasks or spared) and QUIET_INTERVAL or nil
end

return quitting
