-- The mock's answers to InitProducerId and Produce, with a broker's sequence checks.
local Log = require "kafmoon.mock.log"
local codes = require "kafmoon.mock.codes"
local faults = require "kafmoon.mock.faults"

local handlers = {}

local REMEMBERED_BATCHES = 5
local SEQUENCES = 2 ^ 31
local ZSTD = 4

---A producer's epoch on one partition, and its latest batches there, oldest first.
---@class kafmoon.mock.ProducerState
---@field epoch integer
---@field [integer] { sequence: integer, count: integer, offset: number }

---@param cluster kafmoon.mock.Cluster
---@param request table
---@return table
local function new_producer(cluster, request)
  if request.transactional_id == "" then return { error_code = codes.INVALID_REQUEST } end
  cluster.next_producer_id = cluster.next_producer_id + 1
  return { error_code = 0, producer_id = cluster.next_producer_id - 1, producer_epoch = 0 }
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.InitProducerId(context, request)
  local response = faults.guard(context, nil, nil, new_producer, context.cluster, request)
  response.producer_epoch = response.producer_epoch or -1
  return response
end

---@param state kafmoon.mock.ProducerState?
---@param header kafmoon.mock.BatchHeader
---@return number? offset where the same batch was written before
local function find_duplicate(state, header)
  if not state or state.epoch ~= header.producer_epoch then return nil end
  for _, batch in ipairs(state) do
    if batch.sequence == header.sequence and batch.count == header.count then
      return batch.offset
    end
  end
end

---@param partition kafmoon.mock.Partition
---@param header kafmoon.mock.BatchHeader
---@return integer? code
local function check_sequence(partition, header)
  local state = partition.producers[header.producer_id]
  if not state then return nil end -- retention may have taken the producer's earlier batches
  if header.producer_epoch < state.epoch then return codes.INVALID_PRODUCER_EPOCH end
  local last = state[#state]
  local expected = header.producer_epoch > state.epoch and 0
    or (last.sequence + last.count) % SEQUENCES
  if header.sequence ~= expected then return codes.OUT_OF_ORDER_SEQUENCE_NUMBER end
end

---@param partition kafmoon.mock.Partition
---@param header kafmoon.mock.BatchHeader
---@param offset number
local function remember(partition, header, offset)
  local state = partition.producers[header.producer_id]
  if not state or state.epoch ~= header.producer_epoch then
    state = { epoch = header.producer_epoch }
  end
  partition.producers[header.producer_id] = state
  if #state == REMEMBERED_BATCHES then table.remove(state, 1) end
  state[#state + 1] = { sequence = header.sequence, count = header.count, offset = offset }
end

---@param context kafmoon.mock.Context
---@param bytes string
---@param header kafmoon.mock.BatchHeader?
---@return integer? code
local function check_batch(context, bytes, header)
  if not header or header.size ~= #bytes then return codes.INVALID_RECORD end
  if header.codec == ZSTD and context.version < 7 then return codes.UNSUPPORTED_COMPRESSION_TYPE end
  if #bytes > context.cluster.max_message_bytes then return codes.MESSAGE_TOO_LARGE end
  if header.record_count ~= header.count then return codes.INVALID_RECORD end
  if header.producer_id >= 0 and header.sequence < 0 then return codes.INVALID_RECORD end
end

---@param context kafmoon.mock.Context
---@param query kafmoon.mock.PartitionQuery
---@param bytes string
---@return table
local function append(context, query, bytes)
  if math.abs(context.request.acks) > 1 then return { error_code = codes.INVALID_REQUIRED_ACKS } end
  local partition, code = context.cluster.topics:serve(query)
  if not partition then return { error_code = code } end
  local log, header = partition.log, Log.header(bytes, 0)
  code = check_batch(context, bytes, header)
  if code or not header then return { error_code = code } end
  local offset = find_duplicate(partition.producers[header.producer_id], header)
  if not offset then
    code = header.producer_id >= 0 and check_sequence(partition, header) or nil
    if code then return { error_code = code, log_start_offset = log.start_offset } end
    offset = log.end_offset
    log:append_all(bytes, partition.leader_epoch, offset)
    if header.producer_id >= 0 then remember(partition, header, offset) end
    context.cluster.changed:notify()
  end
  return { error_code = 0, base_offset = offset, log_start_offset = log.start_offset }
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.Produce(context, request)
  local response = { responses = {} }
  for i, topic in ipairs(request.topic_data) do
    local results = {}
    for j, data in ipairs(topic.partition_data) do
      local query =
        { node = context.node, name = topic.name, id = topic.topic_id, index = data.index }
      local result =
        faults.guard(context, topic.name, data.index, append, context, query, data.records or "")
      result.index, result.base_offset = data.index, result.base_offset or -1
      context.cluster.topics:add_hint(query, result, response)
      -- With no reply to carry the error, hanging up makes the client look at its metadata.
      if request.acks == 0 and result.error_code ~= 0 and not context.ending then
        context:disconnect()
      end
      results[j] = result
    end
    response.responses[i] =
      { name = topic.name, topic_id = topic.topic_id, partition_responses = results }
  end
  return response
end

return handlers
