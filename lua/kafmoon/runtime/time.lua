-- Timeouts, deadlines and sleeping.
local Condition = require "kafmoon.runtime.condition"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local text = require "kafmoon.text"

local time = {}

---@type fun(): number
time.now = native.km_now

---@param timeout? number seconds, as a user gave them
---@param default? number
---@return number
function time.deadline(timeout, default)
  if timeout == nil then timeout = default or math.huge end
  local valid = type(timeout) == "number" and timeout >= 0 -- false for NaN
  if not valid then
    misuse.raise("a timeout must be a number of seconds, 0 or more, not %s", text.quote(timeout))
  end
  return time.now() + timeout
end

local never = Condition.new()

---@param deadline number
---@return boolean?
---@return kafmoon.Error?
function time.sleep_until(deadline)
  local _, err = never:wait(deadline)
  if err == Condition.EXPIRED then return true end
  return nil, err
end

---Waits while the loop, tasks and callbacks run.
---@param seconds number
---@return boolean?
---@return kafmoon.Error?
function time.sleep(seconds)
  misuse.check("the time to sleep", seconds, "number")
  return time.sleep_until(time.deadline(seconds))
end

return time
