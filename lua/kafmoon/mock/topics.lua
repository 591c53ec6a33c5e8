-- The mock's topics, and who leads their partitions. Replicas share one log, so none lags.
local Log = require "kafmoon.mock.log"
local codes = require "kafmoon.mock.codes"
local protocol = require "kafmoon.protocol"

---@class kafmoon.mock.Partition
---@field leader integer -1 if none
---@field leader_epoch integer
---@field replicas integer[]
---@field log kafmoon.mock.Log
---@field producers table<number, kafmoon.mock.ProducerState>

---@class kafmoon.mock.Topic
---@field name string
---@field id string
---@field replication_factor integer
---@field partition_count integer
---@field partitions table<integer, kafmoon.mock.Partition> from 0

---@class kafmoon.mock.Topics
---@field by_name table<string, kafmoon.mock.Topic>
---@field by_id table<string, kafmoon.mock.Topic>
---@field private brokers kafmoon.mock.Broker[]
---@field private changed table
---@field private default_partitions integer
local Topics = {}
Topics.__index = Topics

Topics.MAX_PARTITIONS = 100000

local created = 0

---@param brokers kafmoon.mock.Broker[]
---@param changed table a condition
---@param default_partitions integer
---@return kafmoon.mock.Topics
function Topics.new(brokers, changed, default_partitions)
  return setmetatable({
    by_name = {},
    by_id = {},
    brokers = brokers,
    changed = changed,
    default_partitions = default_partitions,
  }, Topics)
end

---@param value number?
---@param high integer
---@return boolean
local function is_absent_or_within(value, high)
  return not value or (value % 1 == 0 and value >= 1 and value <= high)
end

---Why such a topic cannot be created, or nothing if it can.
---@param name string
---@param partitions? integer
---@param replication_factor? integer
---@return integer? code
---@return string? message
function Topics:refusal(name, partitions, replication_factor)
  if #name > 249 or name == "." or name == ".." or not name:find("^[%w._-]+$") then
    return codes.INVALID_TOPIC_EXCEPTION, "a name has 1 to 249 letters, digits, '.', '_' or '-'"
  elseif self.by_name[name] then
    return codes.TOPIC_ALREADY_EXISTS, "it exists already"
  elseif not is_absent_or_within(partitions, Topics.MAX_PARTITIONS) then
    return codes.INVALID_PARTITIONS, "partitions must be from 1 to " .. Topics.MAX_PARTITIONS
  elseif not is_absent_or_within(replication_factor, #self.brokers) then
    return codes.INVALID_REPLICATION_FACTOR,
      "replication_factor must be from 1 to " .. #self.brokers
  end
end

---@param name string
---@param partitions? integer
---@param replication_factor? integer
---@param assignments? table<integer, integer[]> replicas by partition
---@return kafmoon.mock.Topic
function Topics:create(name, partitions, replication_factor, assignments)
  created = created + 1
  local topic = {
    name = name,
    id = ("mock-topic-%010dA"):format(created),
    replication_factor = replication_factor or math.min(3, #self.brokers),
    partition_count = 0,
    partitions = {},
  }
  self.by_name[name], self.by_id[topic.id] = topic, topic
  self:grow(topic, partitions or self.default_partitions, assignments)
  return topic
end

---@private
---@param replicas integer[]
---@return integer id -1 if none runs
function Topics:first_running(replicas)
  for _, id in ipairs(replicas) do
    if self.brokers[id] and self.brokers[id].running then return id end
  end
  return -1
end

---Partition 0 is placed on broker 1, partition 1 on broker 2, and so on round.
---@param topic kafmoon.mock.Topic
---@param count integer
---@param assignments? table<integer, integer[]>
function Topics:grow(topic, count, assignments)
  for index = topic.partition_count, count - 1 do
    local replicas = assignments and assignments[index] or {}
    for i = 1, #replicas == 0 and topic.replication_factor or 0 do
      replicas[i] = (index + i - 1) % #self.brokers + 1
    end
    topic.partitions[index] = {
      leader = self:first_running(replicas),
      leader_epoch = 0,
      replicas = replicas,
      log = Log.new(),
      producers = {},
    }
  end
  topic.partition_count = count
end

---@param name string
function Topics:delete(name)
  self.by_id[self.by_name[name].id], self.by_name[name] = nil, nil
  self.changed:notify()
end

---@param partition kafmoon.mock.Partition
---@param id integer
---@return boolean
local function has_replica(partition, id)
  for _, replica in ipairs(partition.replicas) do
    if replica == id then return true end
  end
  return false
end

---A leader that is not a replica takes the place of the first one.
---@param partition kafmoon.mock.Partition
---@param id integer
function Topics:set_leader(partition, id)
  if id ~= -1 and not has_replica(partition, id) then partition.replicas[1] = id end
  partition.leader, partition.leader_epoch = id, partition.leader_epoch + 1
  self.changed:notify()
end

---@param id integer a broker that has stopped
---@param elect boolean
function Topics:depose(id, elect)
  for _, topic in pairs(self.by_name) do
    for _, partition in pairs(topic.partitions) do
      if partition.leader == id then
        self:set_leader(partition, elect and self:first_running(partition.replicas) or -1)
      end
    end
  end
end

---@param id integer a broker that has started
function Topics:restore(id)
  for _, topic in pairs(self.by_name) do
    for _, partition in pairs(topic.partitions) do
      if partition.leader == -1 and has_replica(partition, id) then
        self:set_leader(partition, id)
      end
    end
  end
end

---Finds a topic by its id if one is given, else by its name.
---@param name string
---@param id? string
---@return kafmoon.mock.Topic?
---@return integer code for when there is none
function Topics:find(name, id)
  if id and id ~= protocol.ZERO_UUID then return self.by_id[id], codes.UNKNOWN_TOPIC_ID end
  return self.by_name[name], codes.UNKNOWN_TOPIC_OR_PARTITION
end

---@class kafmoon.mock.PartitionQuery
---@field node integer the broker that was asked
---@field name string
---@field id? string
---@field index integer
---@field leader_epoch? integer as the client knows it
---@field any_replica? boolean

---The partition that a request names, or why the broker cannot serve it.
---@param query kafmoon.mock.PartitionQuery
---@return kafmoon.mock.Partition?
---@return integer? code
function Topics:serve(query)
  local topic, code = self:find(query.name, query.id)
  if not topic then return nil, code end
  local partition, epoch = topic.partitions[query.index], query.leader_epoch or -1
  if not partition then return nil, codes.UNKNOWN_TOPIC_OR_PARTITION end
  if not has_replica(partition, query.node) then return nil, codes.NOT_LEADER_OR_FOLLOWER end
  if epoch > partition.leader_epoch then return nil, codes.UNKNOWN_LEADER_EPOCH end
  if epoch >= 0 and epoch < partition.leader_epoch then return nil, codes.FENCED_LEADER_EPOCH end
  local may_follow = query.any_replica and partition.leader ~= -1
  if partition.leader ~= query.node and not may_follow then
    return nil, codes.NOT_LEADER_OR_FOLLOWER
  end
  return partition
end

---Names the current leader beside an error that sends the client elsewhere (KIP-951).
---@param query kafmoon.mock.PartitionQuery
---@param result table the partition's part of the response
---@param response table
function Topics:add_hint(query, result, response)
  local code = result.error_code
  if code ~= codes.NOT_LEADER_OR_FOLLOWER and code ~= codes.FENCED_LEADER_EPOCH then return end
  local topic = self:find(query.name, query.id)
  local partition = topic and topic.partitions[query.index]
  if not partition or partition.leader == -1 then return end
  result.current_leader = { leader_id = partition.leader, leader_epoch = partition.leader_epoch }
  response.node_endpoints = response.node_endpoints or {}
  for _, endpoint in ipairs(response.node_endpoints) do
    if endpoint.node_id == partition.leader then return end
  end
  table.insert(response.node_endpoints, self.brokers[partition.leader]:endpoint())
end

return Topics
