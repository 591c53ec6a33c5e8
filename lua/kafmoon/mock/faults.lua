-- The errors that `cluster:fail` asks for.
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local versions = require "kafmoon.mock.versions"

local faults = {}

local FIELDS = {
  api = "string",
  error = "any",
  message = "string",
  node = "number",
  topic = "string",
  partition = "number",
  times = "number",
  after = "boolean",
}

---@class kafmoon.mock.Fault
---@field api string
---@field code integer
---@field message? string
---@field node? integer
---@field topic? string
---@field partition? integer
---@field times number how many more requests it fails
---@field after? boolean the request is carried out first

local DISCONNECTED, TIMED_OUT = errors.kinds.DISCONNECTED.code, errors.kinds.TIMED_OUT.code
local NO_REPLY = { [DISCONNECTED] = true, [TIMED_OUT] = true }

---@param error any a name, or any code that fits the protocol
---@return integer
function faults.code(error)
  if type(error) == "number" and error % 1 == 0 and error >= -1 and error < 2 ^ 15 then
    return error
  end
  local kind = errors.kinds[error]
  if not kind then misuse.unknown("error", error, errors.kinds) end
  if kind.code < -1 and not NO_REPLY[kind.code] then
    misuse.raise("a broker cannot send the local error %s", kind.name)
  end
  return kind.code
end

---@param given table
---@return kafmoon.mock.Fault
function faults.parse(given)
  misuse.check("the fault", given, "table")
  misuse.check_fields("fault field", given, FIELDS)
  return {
    api = versions.api(given.api).name,
    code = faults.code(given.error),
    message = given.message,
    node = given.node,
    topic = given.topic,
    partition = given.partition,
    times = given.times or 1,
    after = given.after,
  }
end

---@param fault kafmoon.mock.Fault
---@param context kafmoon.mock.Context
---@param topic string?
---@param partition integer?
---@return boolean
local function matches(fault, context, topic, partition)
  return (fault.times > 0 or context.faults_met[fault])
    and fault.api == context.api
    and (not fault.node or fault.node == context.node)
    and (not fault.topic or fault.topic == topic)
    and (not fault.partition or fault.partition == partition)
end

---A fault is counted once for a request, however many of its parts it fails.
---@param context kafmoon.mock.Context
---@param topic string?
---@param partition integer?
---@param only? table<integer, true> codes
---@return kafmoon.mock.Fault?
local function find(context, topic, partition, only)
  local forced = context.forced_fault
  for _, fault in ipairs(forced and { forced } or context.cluster.faults) do
    if matches(fault, context, topic, partition) and (not only or only[fault.code]) then
      if not context.faults_met[fault] then fault.times = fault.times - 1 end
      context.faults_met[fault] = true
      return fault
    end
  end
end

---@param context kafmoon.mock.Context
---@param fault kafmoon.mock.Fault
local function withhold_reply(context, fault)
  if fault.code == DISCONNECTED then context:disconnect() end
  if fault.code == TIMED_OUT then context:drop() end
end

---The error for a request as a whole, where other errors go to its topics or partitions.
---@param context kafmoon.mock.Context
---@param codes table<integer, true> those that the API reports for the whole request
---@return integer code 0 for none
function faults.of_whole(context, codes)
  local fault = find(context, nil, nil, codes) or find(context, nil, nil, NO_REPLY)
  if fault then withhold_reply(context, fault) end
  return fault and fault.code or 0
end

---Carries out one part of a request, or gives the error that stands in for its result.
---@param context kafmoon.mock.Context
---@param topic string?
---@param partition integer?
---@param apply fun(...): table
---@param ... any
---@return table result
function faults.guard(context, topic, partition, apply, ...)
  local fault = find(context, topic, partition)
  if not fault then return apply(...) end
  if fault.after then apply(...) end
  withhold_reply(context, fault)
  return { error_code = fault.code, error_message = fault.message }
end

return faults
