-- The mock's answers to CreateTopics, DeleteTopics and CreatePartitions.
local Topics = require "kafmoon.mock.topics"
local codes = require "kafmoon.mock.codes"
local faults = require "kafmoon.mock.faults"

local handlers = {}

---@param context kafmoon.mock.Context
---@param entries table[] each with a name
---@param apply fun(context: kafmoon.mock.Context, entry: table): table
---@return table[]
local function each_topic(context, entries, apply)
  local results = {}
  for i, entry in ipairs(entries) do
    results[i] = faults.guard(context, entry.name, nil, apply, context, entry)
    results[i].name = results[i].name or entry.name
  end
  return results
end

---@param cluster kafmoon.mock.Cluster
---@param given table[]
---@param first integer the partition of an assignment that names none
---@return table<integer, integer[]>? replicas by partition, unless a broker is unknown
local function assignments(cluster, given, first)
  local replicas = {}
  for i, assignment in ipairs(given) do
    for _, id in ipairs(assignment.broker_ids) do
      if not cluster.brokers[id] then return nil end
    end
    replicas[assignment.partition_index or first + i - 1] = assignment.broker_ids
  end
  return replicas
end

---@param context kafmoon.mock.Context
---@param entry table
---@return table
local function create(context, entry)
  local topics, placed = context.cluster.topics, #entry.assignments > 0
  local count = placed and #entry.assignments
    or entry.num_partitions ~= -1 and entry.num_partitions
    or nil
  local factor = entry.replication_factor ~= -1 and entry.replication_factor or nil
  local code, message = topics:refusal(entry.name, count, factor)
  if code then return { error_code = code, error_message = message } end
  local replicas = assignments(context.cluster, entry.assignments, 0)
  if not replicas then return { error_code = codes.INVALID_REPLICA_ASSIGNMENT } end
  local topic = topics:create(entry.name, count, factor, replicas)
  if context.request.validate_only then topics:delete(entry.name) end
  return {
    error_code = 0,
    topic_id = not context.request.validate_only and topic.id or nil,
    num_partitions = topic.partition_count,
    replication_factor = #topic.partitions[0].replicas,
  }
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.CreateTopics(context, request)
  return { topics = each_topic(context, request.topics, create) }
end

---@param context kafmoon.mock.Context
---@param entry table
---@return table
local function delete(context, entry)
  local topic, code = context.cluster.topics:find(entry.name, entry.topic_id)
  if not topic then return { error_code = code, topic_id = entry.topic_id } end
  context.cluster.topics:delete(topic.name)
  return { error_code = 0, name = topic.name, topic_id = topic.id }
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.DeleteTopics(context, request)
  local entries = context.version >= 6 and request.topics or {}
  for i, name in ipairs(request.topic_names) do
    entries[i] = { name = name }
  end
  return { responses = each_topic(context, entries, delete) }
end

---@param context kafmoon.mock.Context
---@param entry table
---@return table
local function grow(context, entry)
  local topic, code = context.cluster.topics:find(entry.name)
  if not topic then return { error_code = code } end
  if entry.count <= topic.partition_count or entry.count > Topics.MAX_PARTITIONS then
    local message = ("the topic has %d partitions"):format(topic.partition_count)
    return { error_code = codes.INVALID_PARTITIONS, error_message = message }
  end
  local replicas = assignments(context.cluster, entry.assignments, topic.partition_count)
  if not replicas then return { error_code = codes.INVALID_REPLICA_ASSIGNMENT } end
  if not context.request.validate_only then
    context.cluster.topics:grow(topic, entry.count, replicas)
  end
  return { error_code = 0 }
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.CreatePartitions(context, request)
  return { results = each_topic(context, request.topics, grow) }
end

return handlers
