-- `client:metadata`: a copy of the cache in plain tables, fetched first if it is lacking.
local arguments = require "kafmoon.client.arguments"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"
local tables = require "kafmoon.tables"

---@class kafmoon.MetadataView
---@field cluster_id? string
---@field controller? integer
---@field brokers kafmoon.Broker[] sorted by id
---@field topics table<string, kafmoon.TopicView>

---@class kafmoon.TopicView
---@field name string
---@field id? string
---@field internal boolean
---@field error? kafmoon.Error
---@field partitions kafmoon.PartitionMetadata[] from 1

local view = {}

local OPTIONS = { timeout = "number", refresh = "boolean", fail_fast = "boolean" }

---@param metadata kafmoon.Metadata
---@param names? string[]
---@return boolean
local function is_cached(metadata, names)
  local refresher = metadata.refresher
  local oldest = runtime.now() - refresher.max_age
  if refresher.wanted or metadata.last_error then return false end
  if (names and refresher.answered_at or refresher.all_answered_at) < oldest then return false end
  for _, name in ipairs(names or {}) do
    local interest, topic = metadata.interests[name], metadata.topics[name]
    if not (interest and topic) or topic.error then return false end
    if interest.doubted or interest.answered_at < oldest then return false end
    for _, partition in pairs(topic.partitions) do
      if partition.leader < 0 then return false end
    end
  end
  return true
end

---@param topic kafmoon.TopicMetadata
---@return table
local function copy_topic(topic)
  local partitions = {}
  for i = 1, topic.partition_count do
    partitions[i] = tables.copy(topic.partitions[i - 1])
  end
  local copy = { name = topic.name, id = topic.id, internal = topic.internal }
  copy.error, copy.partitions = topic.error, partitions
  return copy
end

---@param core kafmoon.Core
---@param names? string[] nil for all topics
---@param given? number|{ timeout?: number, refresh?: boolean, fail_fast?: boolean }
---@return kafmoon.MetadataView?
---@return kafmoon.Error?
function view.get(core, names, given)
  misuse.check("the list of topics", names, "table?")
  for key, name in pairs(names or {}) do
    if type(key) ~= "number" then misuse.raise("the topics must be a list of names") end
    arguments.name("a topic's name", name)
  end
  if type(given) ~= "table" then given = { timeout = given } end
  misuse.check_fields("metadata option", given, OPTIONS)

  local metadata, deadline = core.metadata, runtime.deadline(given.timeout, core.api_timeout)
  if given.refresh or not is_cached(metadata, names) then
    local ok, err = metadata:fetch(names, deadline, given.fail_fast)
    if not ok then return nil, err end
  end
  local result = { cluster_id = metadata.cluster_id, controller = metadata.controller }
  result.brokers, result.topics = {}, {}
  for i, id in ipairs(tables.sorted_keys(metadata.brokers)) do
    result.brokers[i] = tables.copy(metadata.brokers[id])
  end
  for _, name in ipairs(names or tables.sorted_keys(metadata.topics)) do
    local topic = metadata.topics[name]
    if topic and (names or not topic.error) then result.topics[name] = copy_topic(topic) end
  end
  return result
end

return view
