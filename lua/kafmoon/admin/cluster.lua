-- Admin calls that read the cluster's metadata. They always ask a broker, never the cache.
local Operation = require "kafmoon.admin.operation"
local arguments = require "kafmoon.admin.arguments"
local errors = require "kafmoon.errors"
local items = require "kafmoon.admin.items"
local null = require "kafmoon.null"
local protocol = require "kafmoon.protocol"
local text = require "kafmoon.text"

local cluster = {}

---@type table<string, kafmoon.admin.Call>
cluster.calls = {}

---@param action string
---@param topics fun(list: table[]): table
---@return kafmoon.admin.Step
function cluster.metadata_step(action, topics)
  return {
    api = "Metadata",
    action = action,
    min_version = 4, -- older ones create the topics that they are asked about
    body = function(list)
      return { topics = topics(list), allow_auto_topic_creation = false }
    end,
  }
end

---@param operation kafmoon.admin.Operation
---@return table?
---@return kafmoon.Error?
function cluster.describe(operation)
  local response, err = operation:ask(cluster.metadata_step("describe the cluster", function()
    return {}
  end))
  if not response then return nil, err end
  local brokers = items.map(response.brokers, function(broker)
    return { id = broker.node_id, host = broker.host, port = broker.port, rack = broker.rack }
  end)
  return {
    cluster_id = response.cluster_id,
    controller = items.known(response.controller_id),
    brokers = items.sort(brokers, "id"),
  }
end

cluster.calls.describe_cluster = {
  arguments = 0,
  prepare = function()
    return cluster.describe
  end,
}

---@param topic table
---@param entry table
---@return table topic
local function summarise(topic, entry)
  topic.name, topic.internal = entry.name, entry.is_internal
  topic.id = entry.topic_id ~= protocol.ZERO_UUID and entry.topic_id or nil
  topic.partition_count = #entry.partitions
  topic.replication_factor = entry.partitions[1] and #entry.partitions[1].replica_nodes
  return topic
end

cluster.calls.list_topics = {
  arguments = 0,
  options = { internal = "boolean" },
  prepare = function(options)
    return function(operation)
      local response, err = operation:ask(cluster.metadata_step("list topics", function()
        return null
      end))
      if not response then return nil, err end
      local topics = {}
      for _, entry in ipairs(response.topics) do
        if entry.name and (options.internal or not entry.is_internal) then
          topics[#topics + 1] = summarise({}, entry)
        end
      end
      return items.sort(topics, "name")
    end
  end,
}

---@param entry table
---@return table
local function describe_partition(entry)
  return {
    partition = entry.partition_index,
    leader = entry.leader_id,
    leader_epoch = items.known(entry.leader_epoch),
    replicas = entry.replica_nodes,
    isr = entry.isr_nodes,
    offline_replicas = entry.offline_replicas,
  }
end

local DESCRIBE_TOPICS = arguments.merge(
  cluster.metadata_step("describe topic", function(list)
    return list
  end),
  {
    entries = function(response, list)
      return items.match(list, "name", response.topics)
    end,
    fill = function(topic, entry)
      summarise(topic, entry)
      topic.partitions = items.sort(items.map(entry.partitions, describe_partition), "partition")
    end,
  }
)

cluster.calls.describe_topics = {
  arguments = 1,
  prepare = function(_, names)
    local topics = arguments.named("topic", names, "name")
    return function(operation)
      operation:run(DESCRIBE_TOPICS, topics)
      return items.results(topics)
    end
  end,
}
cluster.calls.describe_topic = items.singular(cluster.calls.describe_topics, "topic")

---@param operation kafmoon.admin.Operation
---@param list table[] items with a `topic`
---@return table<string, table> descriptions by name
local function look_up(operation, list)
  local topics, by_name = {}, {}
  for _, item in ipairs(list) do
    if not by_name[item.topic] then
      by_name[item.topic] = { name = item.topic }
      topics[#topics + 1] = by_name[item.topic]
    end
  end
  operation:run(DESCRIBE_TOPICS, topics)
  return by_name
end

---Replaces each whole topic by its partitions.
---@param operation kafmoon.admin.Operation
---@param selection table[] from `arguments.partitions`
---@return table[]
function cluster.expand(operation, selection)
  local topics = look_up(
    operation,
    items.filter(selection, function(entry)
      return not entry.partition
    end)
  )
  local list = {}
  for _, entry in ipairs(selection) do
    local topic = not entry.partition and topics[entry.topic]
    if topic and not topic.error then
      for _, partition in ipairs(topic.partitions) do
        list[#list + 1] = arguments.merge(entry, { partition = partition.partition })
      end
    else
      list[#list + 1] = arguments.merge(entry, { error = topic and topic.error or nil })
    end
  end
  return list
end

---@param item table
---@param topic table
---@return integer? leader
---@return kafmoon.Error?
local function leader_of(item, topic)
  if topic.error then return nil, topic.error end
  local partition = topic.partitions[item.partition + 1]
  if partition and partition.leader >= 0 then return partition.leader end
  local kind = partition and "LEADER_NOT_AVAILABLE" or "UNKNOWN_TOPIC_OR_PARTITION"
  local format = partition and "topic %s has no leader for partition %d"
    or "topic %s has no partition %d"
  local message = format:format(text.quote(item.topic), item.partition)
  return nil, errors.new(kind, message, { topic = item.topic, partition = item.partition })
end

---Runs a step at each partition's leader, which is looked up again for every attempt.
---@param operation kafmoon.admin.Operation
---@param step kafmoon.admin.Step
---@param list table[]
function cluster.run_at_leaders(operation, step, list)
  local leaders = {}
  local routed = arguments.merge(step, {
    locate = function(pending)
      local topics = look_up(operation:with(Operation.once), pending)
      for _, item in ipairs(pending) do
        leaders[item], item.error = leader_of(item, topics[item.topic])
      end
    end,
    to = function(item)
      return leaders[item]
    end,
  })
  operation:run(routed, list)
end

return cluster
