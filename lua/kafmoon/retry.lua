-- Retry policies: functions from a failure to the seconds to wait, or to nothing to give up.
local log = require "kafmoon.log"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"

---@class kafmoon.Failure
---@field error kafmoon.Error
---@field attempt integer from 1
---@field elapsed number seconds since the first attempt
---@field idempotent boolean doing it twice does no harm
---@field api string
---@field node? integer
---@field topic? string
---@field partition? integer

---@alias kafmoon.Policy fun(failure: kafmoon.Failure): number?

local retry = {}

-- A policy is a plain function, so what a ready one does on a success is kept beside it.
---@type table<function, fun()>
local on_success = setmetatable({}, { __mode = "k" })

---Tells a policy that an attempt worked.
---@param policy? kafmoon.Policy
function retry.succeeded(policy)
  local listener = on_success[policy]
  if listener then listener() end
end

---Consults a policy. One that raises or talks nonsense gives up, and a fatal error is not offered.
---@param policy kafmoon.Policy
---@param failure kafmoon.Failure
---@return number? seconds
function retry.ask(policy, failure)
  if failure.error.fatal then return nil end
  local ok, seconds = runtime.protect("a retry policy", policy, failure)
  if not ok or not seconds then return nil end
  if type(seconds) == "number" and seconds >= 0 then return seconds end
  log.write("error", "a retry policy returned " .. text.quote(seconds) .. ", not seconds to wait")
end

---@param name string
---@param given table?
---@param defaults table<string, number>
---@return table<string, number>
local function settings(name, given, defaults)
  misuse.check("the settings of retry." .. name, given, "table?")
  for key, value in pairs(given or {}) do
    if not defaults[key] then misuse.unknown("setting of retry." .. name, key, defaults) end
    local valid = type(value) == "number" and value >= 0
    if not valid then misuse.raise("%q must be a number, 0 or more", key) end
    defaults[key] = value
  end
  return defaults
end

---Retries what is safe and may succeed, after `base` seconds, doubling up to `max`, within 20%.
---@param given? { base?: number, max?: number }
---@return kafmoon.Policy
function retry.exponential(given)
  local set = settings("exponential", given, { base = 0.1, max = 1 })
  if given and not given.max then set.max = math.max(set.max, 10 * set.base) end
  return function(failure)
    local err = failure.error
    if not err.retriable or (err.maybe_applied and not failure.idempotent) then return nil end
    return native.km_backoff(set.base, set.max, math.min(failure.attempt - 1, 64))
  end
end

---@param inner? kafmoon.Policy
---@param decide fun(failure: kafmoon.Failure, inner: kafmoon.Policy): number?
---@param succeeded? fun()
---@return kafmoon.Policy
local function wrap(inner, decide, succeeded)
  misuse.check("the policy to wrap", inner, "function?")
  inner = inner or retry.exponential()
  local function policy(failure)
    return decide(failure, inner)
  end
  on_success[policy] = function()
    if succeeded then succeeded() end
    retry.succeeded(inner)
  end
  return policy
end

---Gives up once `attempts` attempts, the first included, have failed.
---@param attempts integer
---@param inner? kafmoon.Policy `exponential()` by default
---@return kafmoon.Policy
function retry.limit(attempts, inner)
  misuse.check("the number of attempts", attempts, "number")
  return wrap(inner, function(failure, policy)
    if failure.attempt < attempts then return policy(failure) end
  end)
end

---Lets all who share it make `burst` retries, and earns `ratio` more with each success and
---`per_second` more each second.
---@param given? { burst?: number, ratio?: number, per_second?: number }
---@param inner? kafmoon.Policy
---@return kafmoon.Policy
function retry.budget(given, inner)
  local set = settings("budget", given, { burst = 10, ratio = 0.1, per_second = 1 })
  local tokens, counted_at = set.burst, runtime.now()
  return wrap(inner, function(failure, policy)
    local now = runtime.now()
    tokens, counted_at = math.min(set.burst, tokens + (now - counted_at) * set.per_second), now
    local seconds = tokens >= 1 and policy(failure) or nil
    if seconds then tokens = tokens - 1 end
    return seconds
  end, function()
    tokens = math.min(set.burst, tokens + set.ratio)
  end)
end

---After `failures` failures in a row it stops retrying, but for one try every `cooldown` seconds,
---until something succeeds.
---@param given? { failures?: integer, cooldown?: number }
---@param inner? kafmoon.Policy
---@return kafmoon.Policy
function retry.breaker(given, inner)
  local set = settings("breaker", given, { failures = 5, cooldown = 10 })
  local streak, open_until = 0, nil
  return wrap(inner, function(failure, policy)
    streak = streak + 1
    if streak < set.failures then return policy(failure) end
    local now = runtime.now()
    if open_until and now < open_until then return nil end
    local cooled = open_until ~= nil
    open_until = now + set.cooldown
    return cooled and policy(failure) or nil
  end, function()
    streak, open_until = 0, nil
  end)
end

return retry
