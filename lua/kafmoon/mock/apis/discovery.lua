-- The mock's answers to ApiVersions, Metadata and FindCoordinator.
local codes = require "kafmoon.mock.codes"
local faults = require "kafmoon.mock.faults"
local null = require "kafmoon.null"
local protocol = require "kafmoon.protocol"
local versions = require "kafmoon.mock.versions"

local handlers = {}

---@param broker kafmoon.mock.Broker
---@param name string
---@return table?
local function offer(broker, name)
  local api = assert(protocol.api(name))
  local low, high = versions.offered(broker, api)
  -- Kafka 4 lists Produce from v0, and hangs up below v3.
  if name == "Produce" and low == api.min_version then low = 0 end
  return low and { api_key = api.key, min_version = low, max_version = high }
end

---@param context kafmoon.mock.Context
---@return table
local function list_versions(context)
  local broker = context.socket.broker
  local own = assert(offer(broker, "ApiVersions"))
  if context.version > own.max_version then
    -- Only brokers from 2.4 on, which have v3, say what they would accept.
    return {
      error_code = codes.UNSUPPORTED_VERSION,
      api_keys = { own.max_version >= 3 and own or nil },
    }
  end
  local response = { error_code = 0, api_keys = {}, finalized_features = {} }
  for _, name in ipairs(protocol.names) do
    response.api_keys[#response.api_keys + 1] = offer(broker, name)
  end
  for name, level in pairs(context.cluster.features) do
    local feature = { name = name, min_version_level = level, max_version_level = level }
    table.insert(response.finalized_features, feature)
    response.finalized_features_epoch = 1
  end
  return response
end

---@param context kafmoon.mock.Context
---@return table
function handlers.ApiVersions(context)
  return faults.guard(context, nil, nil, list_versions, context)
end

---@param cluster kafmoon.mock.Cluster
---@return table[]
local function running_endpoints(cluster)
  local endpoints = {}
  for _, broker in ipairs(cluster.brokers) do
    if broker.running then endpoints[#endpoints + 1] = broker:endpoint() end
  end
  return endpoints
end

---@param cluster kafmoon.mock.Cluster
---@param partition kafmoon.mock.Partition
---@return table
local function describe_partition(cluster, partition)
  local in_sync, offline = {}, {}
  for _, id in ipairs(partition.replicas) do
    table.insert(cluster.brokers[id].running and in_sync or offline, id)
  end
  return {
    error_code = partition.leader == -1 and codes.LEADER_NOT_AVAILABLE or 0,
    leader_id = partition.leader,
    leader_epoch = partition.leader_epoch,
    replica_nodes = { unpack(partition.replicas) },
    isr_nodes = in_sync,
    offline_replicas = offline,
  }
end

---@param context kafmoon.mock.Context
---@param wanted table
---@return table
local function describe_topic(context, wanted)
  local cluster = context.cluster
  local topic, code = cluster.topics:find(wanted.name, wanted.topic_id)
  if not topic and code ~= codes.UNKNOWN_TOPIC_ID then
    local refusal = cluster.topics:refusal(wanted.name == null and "" or wanted.name)
    local may_create = cluster.auto_create_topics and context.request.allow_auto_topic_creation
    if may_create and not refusal then topic = cluster.topics:create(wanted.name) end
    code = refusal or code
  end
  if not topic then return { error_code = code } end
  local partitions = {}
  for index = 0, topic.partition_count - 1 do
    local partition = topic.partitions[index]
    local result = faults.guard(context, topic.name, index, describe_partition, cluster, partition)
    result.partition_index, result.leader_id = index, result.leader_id or -1
    partitions[index + 1] = result
  end
  return { error_code = 0, name = topic.name, topic_id = topic.id, partitions = partitions }
end

---@param cluster kafmoon.mock.Cluster
---@return table[]
local function every_topic(cluster)
  local list = {}
  for name in pairs(cluster.topics.by_name) do
    list[#list + 1] = { name = name }
  end
  table.sort(list, function(a, b)
    return a.name < b.name
  end)
  return list
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.Metadata(context, request)
  local cluster, wanted = context.cluster, request.topics
  if wanted == null or (context.version == 0 and #wanted == 0) then
    wanted = every_topic(cluster)
  end
  local response =
    { cluster_id = "kafmoon-mock-cluster-A", brokers = running_endpoints(cluster), topics = {} }
  response.controller_id = response.brokers[1] and response.brokers[1].node_id
  response.error_code = faults.of_whole(context, { [codes.REBOOTSTRAP_REQUIRED] = true })
  for i, entry in ipairs(response.error_code == 0 and wanted or {}) do
    local result = faults.guard(context, entry.name, nil, describe_topic, context, entry)
    result.name, result.topic_id = result.name or entry.name, result.topic_id or entry.topic_id
    response.topics[i] = result
  end
  return response
end

---The first running broker coordinates everything.
---@param cluster kafmoon.mock.Cluster
---@return table
local function coordinator(cluster)
  local result = running_endpoints(cluster)[1]
  if result then result.error_code = 0 end
  return result or { error_code = codes.COORDINATOR_NOT_AVAILABLE }
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.FindCoordinator(context, request)
  local results = {}
  for i, key in ipairs(context.version < 4 and { request.key } or request.coordinator_keys) do
    local result = faults.guard(context, nil, nil, coordinator, context.cluster)
    result.key, result.node_id, result.port = key, result.node_id or -1, result.port or -1
    results[i] = result
  end
  return context.version < 4 and results[1] or { coordinators = results }
end

return handlers
