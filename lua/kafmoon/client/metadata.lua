-- The cache of brokers, topics and leaders, and who is interested in which topics.
local Refresher = require "kafmoon.client.refresher"
local errors = require "kafmoon.errors"
local protocol = require "kafmoon.protocol"
local runtime = require "kafmoon.runtime"

---@class kafmoon.Broker
---@field id integer
---@field host string
---@field port integer
---@field rack? string

---@class kafmoon.PartitionMetadata
---@field partition integer
---@field leader integer -1 if there is none
---@field leader_epoch integer the highest seen; -1 if the brokers do not say
---@field replicas integer[]
---@field isr integer[]

---@class kafmoon.TopicMetadata
---@field name string
---@field id? string
---@field internal boolean
---@field error? kafmoon.Error
---@field partition_count integer
---@field partitions table<integer, kafmoon.PartitionMetadata> from 0

---@class kafmoon.Interest
---@field users integer producers and consumers, for whom it is kept fresh
---@field create boolean a missing topic may be created
---@field used_at number by a raw request
---@field answered integer the serial of the latest request that told of it
---@field answered_at number
---@field doubted boolean raw requests wait for the next answer

---@class kafmoon.Metadata
---@field core kafmoon.Core
---@field refresher kafmoon.Refresher
---@field brokers table<integer, kafmoon.Broker>
---@field controller? integer
---@field cluster_id? string
---@field topics table<string, kafmoon.TopicMetadata>
---@field topic_names table<string, string> by id
---@field interests table<string, kafmoon.Interest>
---@field users integer of all interests, and of all topics
---@field users_of_all integer
---@field last_error? kafmoon.Error of the latest request
---@field changed kafmoon.Condition notified after each request
---@field listeners table<any, function>
local Metadata = {}
Metadata.__index = Metadata

-- Brokers of earlier versions may report epochs that are out of date.
local FIRST_WITH_RELIABLE_EPOCHS = 9

---@param core kafmoon.Core
---@return kafmoon.Metadata
function Metadata.new(core)
  local self = setmetatable({
    core = core,
    brokers = {},
    topics = {},
    topic_names = {},
    interests = {},
    users = 0,
    users_of_all = 0,
    changed = runtime.condition(),
    listeners = {},
  }, Metadata)
  self.refresher = Refresher.new(self)
  return self
end

---@param name string
---@return kafmoon.Interest
function Metadata:interest(name)
  local interest = self.interests[name]
  if interest then return interest end
  interest = {
    users = 0,
    create = false,
    used_at = -math.huge,
    answered = 0,
    answered_at = -math.huge,
    doubted = false,
  }
  self.interests[name] = interest
  return interest
end

---Keeps the topic fresh until `untrack`.
---@param name string
---@param create? boolean
function Metadata:track(name, create)
  local interest, topic = self:interest(name), self.topics[name]
  interest.create = interest.create
    or (create and self.core.options.allow_auto_create_topics)
    or false
  interest.users, self.users = interest.users + 1, self.users + 1
  if interest.users == 1 or not topic or topic.error then self.refresher:ask_about(name) end
end

---@param name string
function Metadata:untrack(name)
  local interest = self.interests[name]
  interest.users, self.users = interest.users - 1, self.users - 1
  if interest.users == 0 then interest.create = false end
  if self.users == 0 then self.refresher:schedule() end
end

function Metadata:track_all()
  self.users_of_all, self.users = self.users_of_all + 1, self.users + 1
  self.refresher:ask_about_all()
end

function Metadata:untrack_all()
  self.users_of_all, self.users = self.users_of_all - 1, self.users - 1
  self.refresher:schedule()
end

---Notes one use of a topic, and looks it up if what is known is too old.
---@param name string
---@return kafmoon.Interest
function Metadata:touch(name)
  local interest, now = self:interest(name), runtime.now()
  interest.used_at = now
  local max_age = math.max(self.refresher.max_age, 1)
  if interest.answered_at < now - max_age then interest.doubted = true end
  if interest.doubted then self.refresher:ask_about(name, true) end
  return interest
end

---@param name string
function Metadata:doubt(name)
  self:interest(name).doubted = true
end

---Asks again about all that is in use, once the backoff allows.
function Metadata:refresh()
  self.refresher:refresh()
end

---A connection was lost. An idle client waits until it is next used to find out why.
function Metadata:suspect()
  if self.users > 0 then return self:refresh() end
  self.refresher.all_answered_at, self.refresher.answered_at = -math.huge, -math.huge
end

---Calls `fn(arg)` in the dispatcher after each metadata request, failed or not.
---@param fn function
---@param arg any
function Metadata:listen(fn, arg)
  self.listeners[arg] = fn
end

---@param arg any
function Metadata:unlisten(arg)
  self.listeners[arg] = nil
end

function Metadata:announce()
  self.changed:notify()
  local listeners = {}
  for arg in pairs(self.listeners) do
    listeners[#listeners + 1] = arg
  end
  for _, arg in ipairs(listeners) do
    if self.listeners[arg] then runtime.protect("a metadata listener", self.listeners[arg], arg) end
  end
end

---Waits for new metadata about the topics, or about all of them.
---@param names? string[]
---@param deadline number
---@param fail_fast? boolean
---@return true?
---@return kafmoon.Error?
function Metadata:fetch(names, deadline, fail_fast)
  return self.refresher:fetch(names, deadline, fail_fast)
end

---@param name string
function Metadata:forget(name)
  local topic = self.topics[name]
  if topic and topic.id then self.topic_names[topic.id] = nil end
  self.topics[name] = nil
end

---@param response table
function Metadata:apply_brokers(response)
  local brokers = {}
  for _, entry in ipairs(response.brokers) do
    local id = entry.node_id
    if id >= 0 then
      brokers[id] = { id = id, host = entry.host, port = entry.port, rack = entry.rack }
    end
  end
  self.brokers, self.cluster_id = brokers, response.cluster_id
  self.controller = brokers[response.controller_id] and response.controller_id or nil
  self.core.connections:set_brokers(brokers)
end

---@param topic kafmoon.TopicMetadata
---@param entries table[]
---@param version integer
---@return boolean changed
function Metadata:apply_partitions(topic, entries, version)
  local partitions, changed, brokers = topic.partitions, false, self.brokers
  for _, entry in ipairs(entries) do
    local index = entry.partition_index
    local known, leader = partitions[index], brokers[entry.leader_id] and entry.leader_id or -1
    local epoch = version >= FIRST_WITH_RELIABLE_EPOCHS and entry.leader_epoch or -1
    if not known or epoch < 0 or epoch >= known.leader_epoch then
      if known and leader < 0 and epoch < 0 then epoch = known.leader_epoch end
      changed = changed or not known or known.leader ~= leader or known.leader_epoch ~= epoch
      partitions[index] = {
        partition = index,
        leader = leader,
        leader_epoch = epoch,
        replicas = entry.replica_nodes,
        isr = entry.isr_nodes,
      }
    end
  end
  -- A topic never shrinks, so under one id fewer partitions mean a broker that lags.
  local count = topic.id and topic.partition_count or math.min(topic.partition_count, #entries)
  while partitions[count] and (topic.id or count < #entries) do
    count = count + 1
  end
  for index = count, topic.partition_count - 1 do
    partitions[index] = nil
  end
  topic.partition_count = count
  return changed
end

---@param entry table a topic of a Metadata response
---@param call kafmoon.Call
---@return boolean changed
function Metadata:apply_topic(entry, call)
  local name, topic = entry.name, self.topics[entry.name]
  local id = entry.topic_id ~= protocol.ZERO_UUID and entry.topic_id or nil
  local err = entry.error_code ~= 0
    and errors.new(
      entry.error_code,
      ("%s has no metadata for topic %s"):format(assert(call.connection):describe(), name),
      { node = call.node, topic = name }
    )
  local gone = err and (not err.retriable or err.name == "UNKNOWN_TOPIC_OR_PARTITION")
  -- Under a new id it has been created again, and its epochs start over.
  if not topic or gone or (id and topic.id and id ~= topic.id) then
    self:forget(name)
    topic = { name = name, internal = false, partition_count = 0, partitions = {} }
    self.topics[name] = topic
  end
  topic.error = err or nil
  if err then return false end
  topic.id, topic.internal = id or topic.id, entry.is_internal or false
  if id then self.topic_names[id] = name end
  return self:apply_partitions(topic, entry.partitions, assert(call.version))
end

---Takes a leader that a Produce or Fetch reply named (KIP-951), if it is news.
---@param name string
---@param index integer
---@param leader integer
---@param epoch integer
---@param endpoints? table[]
---@return boolean taken
function Metadata:hint(name, index, leader, epoch, endpoints)
  local topic, connections = self.topics[name], self.core.connections
  local known = topic and topic.partitions[index]
  if not known or leader < 0 or epoch <= known.leader_epoch then return false end
  for _, endpoint in ipairs(endpoints or {}) do
    if endpoint.node_id == leader then connections:learn(leader, endpoint.host, endpoint.port) end
  end
  if not connections.addresses[leader] then return false end
  known.leader, known.leader_epoch = leader, epoch
  return true
end

return Metadata
