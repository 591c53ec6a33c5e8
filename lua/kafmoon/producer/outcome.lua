-- Decides what follows an attempt to write a batch: success, another attempt, a split or failure.
local errors = require "kafmoon.errors"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"

local outcome = {}

---@param names string
---@return table<integer, true> codes
local function codes(names)
  local set = {}
  for name in names:gmatch("%S+") do
    set[errors.kinds[name].code] = true
  end
  return set
end

local WRITTEN = codes "NONE DUPLICATE_SEQUENCE_NUMBER"
local TOO_LARGE = codes "MESSAGE_TOO_LARGE RECORD_LIST_TOO_LARGE"
local OUT_OF_STEP = codes "OUT_OF_ORDER_SEQUENCE_NUMBER UNKNOWN_PRODUCER_ID INVALID_PRODUCER_EPOCH"
local STALE_METADATA = codes [[
  UNKNOWN_TOPIC_OR_PARTITION LEADER_NOT_AVAILABLE NOT_LEADER_OR_FOLLOWER REPLICA_NOT_AVAILABLE
  NETWORK_EXCEPTION KAFKA_STORAGE_ERROR LISTENER_NOT_FOUND FENCED_LEADER_EPOCH UNKNOWN_TOPIC_ID
  INCONSISTENT_TOPIC_ID
]]
-- Answers that a broker gives only before it appends. NOT_LEADER_OR_FOLLOWER is not one: a leader
-- that is deposed while it waits for its followers gives it too.
local REFUSED = codes [[
  CORRUPT_MESSAGE UNKNOWN_TOPIC_OR_PARTITION LEADER_NOT_AVAILABLE MESSAGE_TOO_LARGE
  COORDINATOR_LOAD_IN_PROGRESS COORDINATOR_NOT_AVAILABLE NOT_COORDINATOR INVALID_TOPIC_EXCEPTION
  RECORD_LIST_TOO_LARGE NOT_ENOUGH_REPLICAS INVALID_REQUIRED_ACKS TOPIC_AUTHORIZATION_FAILED
  CLUSTER_AUTHORIZATION_FAILED INVALID_TIMESTAMP UNSUPPORTED_VERSION UNSUPPORTED_FOR_MESSAGE_FORMAT
  POLICY_VIOLATION OUT_OF_ORDER_SEQUENCE_NUMBER INVALID_PRODUCER_EPOCH INVALID_TXN_STATE
  INVALID_PRODUCER_ID_MAPPING CONCURRENT_TRANSACTIONS TRANSACTIONAL_ID_AUTHORIZATION_FAILED
  UNKNOWN_PRODUCER_ID UNSUPPORTED_COMPRESSION_TYPE INVALID_RECORD THROTTLING_QUOTA_EXCEEDED
  PRODUCER_FENCED UNKNOWN_TOPIC_ID TRANSACTION_ABORTABLE
]]

---@param batch kafmoon.ProducerBatch
---@return string
local function place(batch)
  return ("%s partition %d"):format(batch.topic.name, batch.partition.index)
end

---@param batch kafmoon.ProducerBatch
---@param cause? kafmoon.Error
---@return kafmoon.Error
function outcome.unknown(batch, cause)
  local message = "records for %s may have been written, and the broker can no longer tell; "
    .. "they are not sent again"
  return errors.new("OUTCOME_UNKNOWN", message:format(place(batch)), { cause = cause })
end

---@param partition kafmoon.ProducerPartition
local function end_backoff(partition)
  partition.retry_at = 0
  partition.topic.engine.sender:schedule(partition)
end

---Asks the policy, and fails the batch if it gives up.
---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param err kafmoon.Error
---@param node integer
function outcome.attempt_failed(engine, batch, err, node)
  local partition, options, now = batch.partition, engine.options, runtime.now()
  partition.last_error = err
  batch.failures = batch.failures + 1
  if not err.retriable or batch.failures > (options.retries or math.huge) then
    return engine:fail(batch, err)
  end
  local failure = {
    error = err,
    attempt = batch.failures,
    elapsed = now - batch.created,
    idempotent = options.enable_idempotence,
    api = "Produce",
    node = node,
    topic = batch.topic.name,
    partition = batch.partition.index,
  }
  local delay = retry.ask(engine:policy_for(batch) or engine.backoff, failure)
  if not delay then return engine:fail(batch, err) end
  failure.delay = delay
  engine.core:emit("retry", failure)
  if partition.leader ~= node and partition.leader >= 0 then return end -- a new leader is known
  partition.retry_at = now + delay
  partition.timer = partition.timer or runtime.timer(end_backoff, partition)
  partition.timer:start(partition.retry_at)
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param err kafmoon.Error
local function out_of_step(engine, batch, err)
  local partition = batch.partition
  -- An earlier batch did not get through, so this one could not; it follows when that one has.
  if batch ~= partition.first then return end
  if batch.maybe_written then return engine:fail(batch, outcome.unknown(batch, err)) end
  if engine.options.transactional_id or not batch.sequence then return engine:fail(batch, err) end
  if partition.gap then return end
  partition.gap = true
  outcome.attempt_failed(engine, batch, errors.with(err, { retriable = true }), partition.node)
end

---@param batch kafmoon.ProducerBatch
---@param reply table
---@param call table
---@return kafmoon.Error
local function refusal(batch, reply, call)
  local node, culprit = batch.partition.node, reply.record_errors and reply.record_errors[1]
  local message = ("broker %d at %s refused %d record%s (%d bytes) for %s"):format(
    node,
    call.address,
    batch.count,
    batch.count == 1 and "" or "s",
    batch.native.writer.size,
    place(batch)
  )
  local detail = culprit and culprit.batch_index_error_message or reply.error_message
  return errors.new(reply.error_code, detail and message .. ": " .. detail or message, {
    node = node,
    topic = batch.topic.name,
    partition = batch.partition.index,
    maybe_applied = not REFUSED[reply.error_code] or reply.base_offset >= 0,
  })
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param reply table
---@param response table
local function follow_leader(engine, batch, reply, response)
  local metadata, leader, topic = engine.core.metadata, reply.current_leader, batch.topic
  metadata:refresh()
  if not leader then return end
  local id, epoch = leader.leader_id, leader.leader_epoch
  if metadata:hint(topic.name, batch.partition.index, id, epoch, response.node_endpoints) then
    topic:set_leader(batch.partition, id)
  end
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param reply table
---@param response table
---@param call table
local function refused(engine, batch, reply, response, call)
  local code, err = reply.error_code, refusal(batch, reply, call)
  if err.maybe_applied then batch.maybe_written = true end
  if OUT_OF_STEP[code] then return out_of_step(engine, batch, err) end
  if STALE_METADATA[code] then follow_leader(engine, batch, reply, response) end
  if batch.settled then return end

  -- Halving finds the records that are to blame, so that the others get through.
  local culprits = reply.record_errors and #reply.record_errors or 0
  if batch.count > 1 and (TOO_LARGE[code] or (culprits > 0 and culprits < batch.count)) then
    if TOO_LARGE[code] then batch.topic:learn_limit(batch.native.writer.plain_size) end
    if engine:halve(batch) then return end
  end
  outcome.attempt_failed(engine, batch, err, batch.partition.node)
end

---Hands each partition its part of the response, which may come in any order.
---@param engine kafmoon.ProducerEngine
---@param request kafmoon.ProduceRequest
---@param responses table[]
local function deal_replies(engine, request, responses)
  local topics = engine.topics
  for i = 1, #responses do
    local entry = responses[i]
    local topic = topics.by_name[entry.name] or topics.by_id[entry.topic_id]
    local replies = entry.partition_responses
    for j = 1, topic and #replies or 0 do
      local partition = topic.partitions[replies[j].index]
      if partition then
        partition.reply, partition.reply_to = replies[j], request
      end
    end
  end
end

local NOT_ASKED = { error_code = 0, base_offset = -1, log_append_time_ms = -1 }

---@param engine kafmoon.ProducerEngine
---@param request kafmoon.ProduceRequest
---@param response? table
---@param err? kafmoon.Error
---@param call table
function outcome.read(engine, request, response, err, call)
  local silent = response and engine.options.acks == 0 and NOT_ASKED
  if response and not silent then deal_replies(engine, request, response.responses) end
  local now = runtime.now()
  for i = 1, #request do
    local batch = request[i]
    local partition = batch.partition
    local reply = silent or (partition.reply_to == request and partition.reply)
    partition.in_flight, batch.in_flight = partition.in_flight - 1, false
    partition.reply, partition.reply_to = false, false
    if batch.settled then -- luacheck: ignore 542
      -- It expired on the way, and has been reported as perhaps written.
    elseif reply and WRITTEN[reply.error_code] then
      partition:acknowledged(now)
      engine:succeed(batch, reply.base_offset, reply.log_append_time_ms)
    elseif reply then
      refused(engine, batch, reply, assert(response), call)
    else
      local failure = err
        or errors.new(
          "PROTOCOL_ERROR",
          ("the broker at %s did not answer for %s"):format(call.address, place(batch)),
          { maybe_applied = true }
        )
      if failure.maybe_applied then batch.maybe_written = true end
      outcome.attempt_failed(engine, batch, failure, request.node.id)
    end
  end
end

return outcome
