-- Waits for a change of topics to reach the brokers: the controller answers before it has.
local Operation = require "kafmoon.admin.operation"
local cluster = require "kafmoon.admin.cluster"
local errors = require "kafmoon.errors"
local items = require "kafmoon.admin.items"
local offsets = require "kafmoon.admin.offsets"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"

local propagation = {}

local FIRST_PATIENCE = 2 -- seconds that one broker gets for one answer
local FIRST_PAUSE, MAX_PAUSE = 0.005, 0.25

---Says why a broker's Metadata entry does not show the change yet, or nothing if it does.
---@alias kafmoon.admin.Lag fun(topic: table, entry: table): string?

---Each reachable broker's Metadata for the topics.
---@param operation kafmoon.admin.Operation
---@param topics table[]
---@param patience number
---@return table[]? brokers each with `entries`, in the topics' order
---@return kafmoon.Error?
local function ask_every_broker(operation, topics, patience)
  local description, err = cluster.describe(operation:with(Operation.once, patience))
  if not description then return nil, err end
  local step = cluster.metadata_step("describe topics", function()
    return topics
  end)
  step.to = function(broker)
    return broker.id
  end
  step.fill = function(broker, response)
    broker.entries = items.match(topics, "name", response.topics)
  end
  operation:with(Operation.once, patience):run(step, description.brokers)
  local reached = items.healthy(description.brokers)
  if #reached > 0 then return reached end
  return nil, description.brokers[1] and description.brokers[1].error
end

---@param operation kafmoon.admin.Operation
---@param topics table[]
---@param lag kafmoon.admin.Lag
---@param patience number
---@return table<string, string> reasons by topic, for those that some broker lags on
---@return table[] partitions of the others
local function check_brokers(operation, topics, lag, patience)
  local reasons, partitions = {}, {}
  local brokers, err = ask_every_broker(operation, topics, patience)
  for i, topic in ipairs(topics) do
    local reason = not brokers and tostring(err or "no broker is listed") or nil
    for _, broker in ipairs(brokers or {}) do
      local behind = broker.entries[i] and lag(topic, broker.entries[i])
      reason = behind and ("broker %d %s"):format(broker.id, behind) or reason
    end
    reasons[topic.name] = reason
    local entry = brokers and not reason and brokers[1].entries[i]
    for _, partition in ipairs(entry and entry.partitions or {}) do
      partitions[#partitions + 1] = { topic = topic.name, partition = partition.partition_index }
    end
  end
  return reasons, partitions
end

---@param operation kafmoon.admin.Operation
---@param topics table[]
---@param done string what has happened to them
---@param check fun(topics: table[], patience: number): table<string, string>
local function wait(operation, topics, done, check)
  local pause, patience = FIRST_PAUSE, FIRST_PATIENCE
  while #topics > 0 do
    local started = runtime.now()
    local reasons = check(topics, patience)
    -- The cluster may be slow, or the topics many, and no answer would ever come in time.
    if runtime.now() - started >= patience then patience = 2 * patience end
    topics = items.filter(topics, function(topic)
      return reasons[topic.name]
    end)
    local time = runtime.now() + pause
    if
      #topics > 0
      and (time >= operation.deadline or operation:is_closed() or not runtime.sleep_until(time))
    then
      for _, topic in ipairs(topics) do
        local message = ("topic %s was %s, but %s"):format(
          text.quote(topic.name),
          done,
          reasons[topic.name]
        )
        topic.error = errors.new(
          operation:is_closed() and "CLOSED" or "TIMED_OUT",
          message,
          { topic = topic.name, maybe_applied = true }
        )
      end
      return
    end
    pause = math.min(2 * pause, MAX_PAUSE)
  end
end

---@type kafmoon.admin.Lag
local function lacks_partitions(topic, entry)
  local kind = errors.kinds[entry.error_code]
  -- Someone who may create a topic but not describe it can learn no more.
  if entry.error_code ~= 0 then return kind and kind.retriable and "does not know it yet" or nil end
  if #entry.partitions < (topic.partition_count or 1) then return "lacks its new partitions" end
  if topic.id and entry.topic_id ~= topic.id then return "still has its predecessor" end
end

---Waits until the brokers know each topic's partitions, and their leaders serve them.
---@param operation kafmoon.admin.Operation
---@param topics table[] each with a `name`, and an `id` and a `partition_count` where known
---@param done string
function propagation.await_writable(operation, topics, done)
  wait(operation, topics, done, function(pending, patience)
    local reasons, partitions = check_brokers(operation, pending, lacks_partitions, patience)
    -- A broker lists itself as leader before it has opened the log.
    local quick = operation:with(Operation.once, patience)
    for _, result in ipairs(offsets.list(quick, partitions, "latest")) do
      if result.error and result.error.retriable then
        reasons[result.topic] = ("is not ready (%s)"):format(tostring(result.error))
      end
    end
    return reasons
  end)
end

---Waits until no broker lists the topics. One with another id has been created since.
---@param operation kafmoon.admin.Operation
---@param topics table[]
---@param ids table<table, string?> of the deleted topics, where known
function propagation.await_gone(operation, topics, ids)
  local function lingers(topic, entry)
    local same = not ids[topic] or ids[topic] == entry.topic_id
    return entry.error_code == 0 and same and "still lists it" or nil
  end
  wait(operation, topics, "deleted", function(pending, patience)
    return (check_brokers(operation, pending, lingers, patience))
  end)
end

return propagation
