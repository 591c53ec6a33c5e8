-- The requests of a transaction, in the classic protocol and in KIP-890's, with their retries.
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

-- The versions with which KIP-890 begins. A broker tells the two protocols apart by them.
local FIRST_OF_V2 = { Produce = 12, TxnOffsetCommit = 5, EndTxn = 5 }
local LAST_FOR_CLIENTS = { AddPartitionsToTxn = 3, TxnOffsetCommit = 5 }
local FIRST_THAT_BUMPS = 3
local FIRST_WITH_MEMBERS = 3

-- The coordinator is still writing the markers of the transaction before, which takes a moment.
local BUSY_BASE, BUSY_MAX = 0.002, 0.1
local NOT_ATTEMPTED = errors.kinds.OPERATION_NOT_ATTEMPTED.code

-- Errors that a coordinator can give after it has begun to store the change.
local UNCERTAIN = {
  COORDINATOR_NOT_AVAILABLE = true,
  NOT_COORDINATOR = true,
  REQUEST_TIMED_OUT = true,
  UNKNOWN_SERVER_ERROR = true,
}

---@class kafmoon.TransactionCoordinator
---@field engine kafmoon.ProducerEngine
---@field id string
---@field v2 boolean KIP-890
---@field doubts integer attempts that may have been carried out, or may yet arrive
---@field last_error? kafmoon.Error
local Coordinator = {}
Coordinator.__index = Coordinator

---@param engine kafmoon.ProducerEngine
---@return kafmoon.TransactionCoordinator
function Coordinator.new(engine)
  local id = engine.options.transactional_id
  return setmetatable({ engine = engine, id = id, v2 = false, doubts = 0 }, Coordinator)
end

---@param api string
---@return integer?
function Coordinator:max_version(api)
  if FIRST_OF_V2[api] and not self.v2 then return FIRST_OF_V2[api] - 1 end
  return LAST_FOR_CLIENTS[api]
end

---AddPartitionsToTxn names its codes differently, so `check` does not see them.
---@param response table
---@return kafmoon.Error?
local function partition_error(response)
  for _, topic in ipairs(response.results_by_topic_v3_and_below or {}) do
    for _, result in ipairs(topic.results_by_partition) do
      local code, index = result.partition_error_code, result.partition_index
      if code ~= 0 and code ~= NOT_ATTEMPTED then
        local message = ("%s partition %d could not join the transaction"):format(topic.name, index)
        return errors.new(code, message, { topic = topic.name, partition = index })
      end
    end
  end
end

---Tries until there is an answer that another try would not change.
---@param api string
---@param body table
---@param how table
---@return table? response
---@return kafmoon.Error?
function Coordinator:call(api, body, how)
  local engine, attempt = self.engine, 0
  how.coordinator = how.coordinator or { transaction = self.id }
  how.deadline = how.deadline or runtime.now() + engine.options.default_api_timeout_ms / 1000
  how.max_version, how.check, body.transactional_id = self:max_version(api), true, self.id
  how.engine = engine
  while true do
    local response, err = engine.core:request(api, body, how)
    err = err or partition_error(response)
    self.last_error = err
    if not err then return response end
    local lost = err.code < -1 and err.maybe_applied
    if lost or UNCERTAIN[err.name] then self.doubts = self.doubts + 1 end
    if UNCERTAIN[err.name] then engine.core:forget_coordinator(how.coordinator) end

    attempt = attempt + 1
    local busy = err.name == "CONCURRENT_TRANSACTIONS"
    local delay = busy and math.min(BUSY_BASE * 1.5 ^ attempt, BUSY_MAX)
      or engine.core:backoff(attempt - 1)
    local worthwhile = (err.retriable or busy) and not err.fatal
    if not worthwhile or runtime.now() + delay >= how.deadline then return nil, err end
    runtime.sleep_until(runtime.now() + delay)
    if engine.closed then return nil, err end
  end
end

---@param identity kafmoon.Identity
---@param body table
---@return table
local function from(identity, body)
  body.producer_id, body.producer_epoch = identity.id, identity.epoch
  return body
end

---Gets an identity with a new epoch, which ends any open transaction and fences earlier epochs.
---@param previous? kafmoon.Identity with it, a producer that has been fenced stays fenced
---@return kafmoon.Identity?
---@return kafmoon.Error?
function Coordinator:initialise(previous)
  local engine = self.engine
  local body = { transaction_timeout_ms = engine.options.transaction_timeout_ms }
  local how = { min_version = previous and FIRST_THAT_BUMPS }
  local response, err = self:call("InitProducerId", previous and from(previous, body) or body, how)
  if not response then return nil, err end

  local deadline = runtime.now() + engine.options.default_api_timeout_ms / 1000
  local features = engine.core:features(deadline) or {}
  self.v2 = (features["transaction.version"] or 0) >= 2
  for api, first in pairs(FIRST_OF_V2) do
    self.v2 = self.v2 and (engine.core:max_version(api, deadline) or -1) >= first
  end
  engine.max_version, self.doubts = self:max_version("Produce"), 0
  return { id = response.producer_id, epoch = response.producer_epoch }
end

---Groups items under their topics, as requests list them.
---@param items table[]
---@param describe fun(item: table): string, any
---@return table[]
local function by_topic(items, describe)
  local topics, by_name = {}, {}
  for _, item in ipairs(items) do
    local name, partition = describe(item)
    if not by_name[name] then
      by_name[name] = { name = name, partitions = {} }
      topics[#topics + 1] = by_name[name]
    end
    table.insert(by_name[name].partitions, partition)
  end
  return topics
end

---@param identity kafmoon.Identity
---@param partitions kafmoon.ProducerPartition[]
---@return table? response
---@return kafmoon.Error?
function Coordinator:add_partitions(identity, partitions)
  return self:call("AddPartitionsToTxn", {
    v3_and_below_transactional_id = self.id,
    v3_and_below_producer_id = identity.id,
    v3_and_below_producer_epoch = identity.epoch,
    v3_and_below_topics = by_topic(partitions, function(partition)
      return partition.topic.name, partition.index
    end),
  }, {})
end

---@param identity kafmoon.Identity
---@param group_id string
---@return table? response
---@return kafmoon.Error?
function Coordinator:add_group(identity, group_id)
  return self:call("AddOffsetsToTxn", from(identity, { group_id = group_id }), {})
end

---@param identity kafmoon.Identity
---@param group table from consumer:group_metadata()
---@param offsets table[] from consumer:processed_offsets()
---@return table? response
---@return kafmoon.Error?
function Coordinator:commit_offsets(identity, group, offsets)
  local body = from(identity, {
    group_id = group.group_id,
    generation_id_or_member_epoch = group.generation,
    member_id = group.member_id,
    group_instance_id = group.group_instance_id,
    topics = by_topic(offsets, function(position)
      return position.topic,
        {
          partition_index = position.partition,
          committed_offset = position.offset,
          committed_leader_epoch = position.leader_epoch,
          committed_metadata = "",
        }
    end),
  })
  -- Older versions would let a member commit for partitions that it has lost.
  local min_version = (group.generation or -1) >= 0 and FIRST_WITH_MEMBERS or nil
  local how = { coordinator = { group = group.group_id }, min_version = min_version }
  return self:call("TxnOffsetCommit", body, how)
end

---Goes on for as long as the producer is open, since only the answer settles the outcome.
---@param identity kafmoon.Identity
---@param commit boolean
---@return kafmoon.Identity? identity for the next transaction
---@return kafmoon.Error?
function Coordinator:finish(identity, commit)
  local body = from(identity, { committed = commit })
  local response, err = self:call("EndTxn", body, { deadline = math.huge })
  if not response then return nil, err end
  if response.producer_id == -1 then return identity end
  return { id = response.producer_id, epoch = response.producer_epoch }
end

return Coordinator
