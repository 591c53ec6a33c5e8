-- The three requests that ask for offsets. Each makes one attempt, and gives an answer or an error
-- for every partition, in the order given.
local Partition = require "kafmoon.consumer.partition"
local errors = require "kafmoon.errors"
local topic_lists = require "kafmoon.consumer.topic_lists"

local offsets = { EARLIEST = -2 }

---@alias kafmoon.OffsetAnswer { offset: number, epoch: integer, error: kafmoon.Error? }

local CONSUMER_REPLICA_ID, LATEST = -1, -1
local NAMED_TOPICS_VERSION = 9 -- later OffsetFetch versions want topic ids

---@param api string
---@param partitions kafmoon.TopicPartition[]
---@param topics? table[] from the response
---@param err? kafmoon.Error of the whole request
---@param offset_field string
---@param epoch_field string
---@return kafmoon.OffsetAnswer[]
local function answers(api, partitions, topics, err, offset_field, epoch_field)
  local by_key, list = {}, {}
  for _, topic in ipairs(topics or {}) do
    for _, entry in ipairs(topic.partitions) do
      local index = entry.partition_index or entry.partition
      by_key[Partition.key_of(topic.name or topic.topic, index)] = entry
    end
  end
  for i, partition in ipairs(partitions) do
    local key = Partition.key_of(partition.topic, partition.partition)
    local entry = by_key[key]
    if err then
      list[i] = { error = err }
    elseif not entry then
      list[i] = { error = errors.new("PROTOCOL_ERROR", ("%s left out %s"):format(api, key)) }
    elseif entry.error_code ~= 0 then
      list[i] = { error = errors.new(entry.error_code, ("%s failed for %s"):format(api, key)) }
    else
      list[i] = { offset = tonumber(entry[offset_field]), epoch = entry[epoch_field] }
    end
  end
  return list
end

---The group's committed offsets; -1 where there is none.
---@param engine kafmoon.ConsumerEngine
---@param partitions kafmoon.TopicPartition[]
---@param deadline? number
---@return kafmoon.OffsetAnswer[]
function offsets.committed(engine, partitions, deadline)
  local group_id = engine.options.group_id
  local topics = topic_lists.nest(partitions, "name", "partition_indexes")
  local response, err = engine:ask_coordinator("OffsetFetch", {
    group_id = group_id,
    topics = topics,
    groups = { { group_id = group_id, topics = topics } },
    require_stable = true,
  }, { deadline = deadline, max_version = NAMED_TOPICS_VERSION })
  local group = response and (response.groups[1] or response)
  if group then err = engine:coordinator_error("OffsetFetch", group.error_code) end
  local found = group and group.topics
  return answers(
    "OffsetFetch",
    partitions,
    found,
    err,
    "committed_offset",
    "committed_leader_epoch"
  )
end

---For `list`: asks for the end of the log.
---@return number
function offsets.latest()
  return LATEST
end

---The first offset at or after each partition's timestamp; -1 where there is none.
---@param engine kafmoon.ConsumerEngine
---@param node integer their leader
---@param partitions kafmoon.Partition[]
---@param timestamp_of fun(partition: kafmoon.Partition): number
---@param deadline? number
---@return kafmoon.OffsetAnswer[]
function offsets.list(engine, node, partitions, timestamp_of, deadline)
  local response, err = engine.core:request("ListOffsets", {
    replica_id = CONSUMER_REPLICA_ID,
    isolation_level = engine.isolation_level,
    timeout_ms = engine.client.options.request_timeout_ms,
    topics = topic_lists.nest(partitions, "name", "partitions", function(partition)
      return {
        partition_index = partition.partition,
        current_leader_epoch = partition.leader_epoch,
        timestamp = timestamp_of(partition),
      }
    end),
  }, { node = node, fail_fast = true, deadline = deadline })
  local topics = response and response.topics
  return answers("ListOffsets", partitions, topics, err, "offset", "leader_epoch")
end

---Where the epoch that each partition last fetched ends in its leader's log; -1 if unknown.
---@param engine kafmoon.ConsumerEngine
---@param node integer their leader
---@param partitions kafmoon.Partition[]
---@return kafmoon.OffsetAnswer[]
function offsets.epoch_ends(engine, node, partitions)
  -- Before version 3 it needs the cluster's own permissions.
  local response, err = engine.core:request("OffsetForLeaderEpoch", {
    replica_id = CONSUMER_REPLICA_ID,
    topics = topic_lists.nest(partitions, "topic", "partitions", function(partition)
      return {
        partition = partition.partition,
        current_leader_epoch = partition.leader_epoch,
        leader_epoch = partition.fetch_epoch,
      }
    end),
  }, { node = node, fail_fast = true, min_version = 3 })
  local topics = response and response.topics
  return answers("OffsetForLeaderEpoch", partitions, topics, err, "end_offset", "leader_epoch")
end

return offsets
