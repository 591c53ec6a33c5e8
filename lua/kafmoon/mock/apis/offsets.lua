-- The mock's answers to ListOffsets and OffsetForLeaderEpoch.
local codes = require "kafmoon.mock.codes"
local faults = require "kafmoon.mock.faults"

local handlers = {}

local LATEST, EARLIEST, MAX_TIMESTAMP, EARLIEST_LOCAL = -1, -2, -3, -4

---@alias kafmoon.mock.Lookup fun(partition: kafmoon.mock.Partition, wanted: table): table

---@param context kafmoon.mock.Context
---@param query kafmoon.mock.PartitionQuery
---@param wanted table
---@param look_up kafmoon.mock.Lookup
---@return table
local function ask_leader(context, query, wanted, look_up)
  local partition, code = context.cluster.topics:serve(query)
  local result = partition and look_up(partition, wanted) or { error_code = code }
  result.error_code = result.error_code or 0
  return result
end

---@param context kafmoon.mock.Context
---@param name_field string
---@param index_field string
---@param look_up kafmoon.mock.Lookup
---@return table response
local function each_partition(context, name_field, index_field, look_up)
  local topics = {}
  for i, topic in ipairs(context.request.topics) do
    local name, results = topic[name_field], {}
    for j, wanted in ipairs(topic.partitions) do
      local index, epoch = wanted[index_field], wanted.current_leader_epoch
      local query = { node = context.node, name = name, index = index, leader_epoch = epoch }
      results[j] = faults.guard(context, name, index, ask_leader, context, query, wanted, look_up)
      results[j][index_field] = index
    end
    topics[i] = { [name_field] = name, partitions = results }
  end
  return { topics = topics }
end

---@param log kafmoon.mock.Log
---@param timestamp number
---@return table
local function first_at_or_after(log, timestamp)
  for i = log:find(log.start_offset), #log.batches do
    local batch = log.batches[i]
    if batch.max_timestamp >= timestamp then
      local records = require("kafmoon.batch").decode(batch.bytes)
      if not records then return { error_code = codes.CORRUPT_MESSAGE } end
      for _, record in ipairs(records) do
        if record.timestamp_ms >= timestamp and record.offset >= log.start_offset then
          return {
            offset = record.offset,
            timestamp = record.timestamp_ms,
            leader_epoch = batch.leader_epoch,
          }
        end
      end
    end
  end
  return { offset = -1 }
end

---@type kafmoon.mock.Lookup
local function list_offset(partition, wanted)
  local log, timestamp = partition.log, wanted.timestamp
  if timestamp == LATEST then
    return { offset = log.end_offset, leader_epoch = partition.leader_epoch }
  elseif timestamp == EARLIEST or timestamp == EARLIEST_LOCAL then
    local first = log.batches[log:find(log.start_offset)] or partition
    return { offset = log.start_offset, leader_epoch = first.leader_epoch }
  elseif timestamp == MAX_TIMESTAMP then
    for i = log:find(log.start_offset), #log.batches do
      timestamp = math.max(timestamp, log.batches[i].max_timestamp)
    end
  end
  return timestamp < 0 and { offset = -1 } or first_at_or_after(log, timestamp)
end

---@param context kafmoon.mock.Context
---@return table
function handlers.ListOffsets(context)
  return each_partition(context, "name", "partition_index", list_offset)
end

---@type kafmoon.mock.Lookup
local function end_of_epoch(partition, wanted)
  local epoch, end_offset = wanted.leader_epoch, partition.log.end_offset
  if epoch < 0 or epoch > partition.leader_epoch then
    epoch, end_offset = -1, -1
  elseif epoch < partition.leader_epoch then
    epoch, end_offset = partition.log:end_of_epoch(epoch)
  end
  return { leader_epoch = epoch, end_offset = end_offset }
end

---@param context kafmoon.mock.Context
---@return table
function handlers.OffsetForLeaderEpoch(context)
  return each_partition(context, "topic", "partition", end_of_epoch)
end

return handlers
