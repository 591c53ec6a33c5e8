-- The topics that a producer writes to, kept in step with the client's metadata.
local Partition = require "kafmoon.producer.partition"
local errors = require "kafmoon.errors"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"
local staging = require "kafmoon.producer.staging"
local text = require "kafmoon.text"

---@class kafmoon.ProducerTopic
---@field engine kafmoon.ProducerEngine
---@field name string
---@field id? string
---@field number integer how C's batches name it
---@field native ffi.cdata*
---@field count integer of partitions; 0 until they are known
---@field partitions table<integer, kafmoon.ProducerPartition> from 0; may hold more than `count`
---@field staged kafmoon.ProducerPartition batches whose records have no partition yet
---@field batches integer unsettled
---@field last_used number
---@field batch_limit integer
---@field limit_learned boolean a broker has refused a batch for its size
---@field error? kafmoon.Error from its metadata
---@field entry table its part of a request, used again for each
---@field entry_for kafmoon.ProduceRequest|false
local Topic = {}
Topic.__index = Topic

---@param partition kafmoon.ProducerPartition
---@param leader integer
function Topic:set_leader(partition, leader)
  if leader ~= partition.leader then
    partition.leader = leader
    if leader >= 0 then partition.retry_at = 0 end
    native.km_topic_set_available(self.native, partition.index, leader >= 0)
  end
  self.engine.sender:schedule(partition)
end

---@param refused_size integer
function Topic:learn_limit(refused_size)
  self.batch_limit = math.min(self.batch_limit, math.floor(refused_size / 2))
  self.limit_learned = true
  native.km_topic_set_batch_limit(self.native, self.batch_limit)
end

---@param index integer
---@return kafmoon.Error
function Topic:missing_partition(index)
  local message = "topic %s has %d partitions, so none with the number %d"
  return errors.new(
    "UNKNOWN_TOPIC_OR_PARTITION",
    message:format(self.name, self.count, index),
    { retriable = false, partition = index }
  )
end

---@param count integer
function Topic:resize(count)
  local before = self.count
  self.count = count
  native.km_topic_set_partitions(self.native, count)
  for index = before, count - 1 do
    self.partitions[index] = self.partitions[index] or Partition.new(self, index)
  end
  for index = count, before - 1 do
    self.engine:fail_queue(self.partitions[index], self:missing_partition(index), true)
  end
end

---@param id? string
function Topic:set_id(id)
  local topics = self.engine.topics
  if self.id then
    -- It was deleted and created again, so its brokers know none of our sequences.
    topics.by_id[self.id] = nil
    for _, partition in pairs(self.partitions) do
      partition.gap = true
    end
  end
  self.id = id
  if id then topics.by_id[id] = self end
end

---@param known table? the topic's metadata
---@param failure kafmoon.Error? of the latest refresh
function Topic:update(known, failure)
  local engine, before = self.engine, self.count
  self.error = failure or (known and known.error)
  if known and not known.error and known.partition_count > 0 then
    if known.id and known.id ~= self.id then self:set_id(known.id) end
    if not self.id then engine.topics.lack_ids = true end
    if known.partition_count ~= before then self:resize(known.partition_count) end
  end
  local hopeless = self.error and (self.error.fatal or not (failure or self.error.retriable))
  for index = 0, self.count - 1 do
    local partition = self.partitions[index]
    local state = known and known.partitions[index]
    self:set_leader(partition, state and state.leader or -1)
    if hopeless and partition.leader < 0 then engine:fail_queue(partition, self.error) end
  end

  if hopeless then return engine:fail_queue(self.staged, self.error) end
  local resized = self.count ~= before
  if resized or (self.count > 0 and not self.error) then staging.place(self, resized) end
  if self.staged.first then engine.core.metadata:refresh() end
end

---@class kafmoon.ProducerTopics
---@field engine kafmoon.ProducerEngine
---@field by_name table<string, kafmoon.ProducerTopic>
---@field by_id table<string, kafmoon.ProducerTopic>
---@field by_number table<integer, kafmoon.ProducerTopic>
---@field last_number integer
---@field lack_ids boolean some topic has no id, so requests must name them
local Topics = {}
Topics.__index = Topics

---@param self kafmoon.ProducerTopics
local function metadata_changed(self)
  local engine = self.engine
  local metadata = engine.core.metadata
  engine:take_batches()
  for name, topic in pairs(self.by_name) do
    topic:update(metadata.topics[name], metadata.last_error)
  end
end

---@param engine kafmoon.ProducerEngine
---@return kafmoon.ProducerTopics
function Topics.new(engine)
  local self = setmetatable({
    engine = engine,
    by_name = {},
    by_id = {},
    by_number = {},
    last_number = 0,
    lack_ids = false,
  }, Topics)
  engine.core.metadata:listen(metadata_changed, self)
  return self
end

---@param name string
---@return kafmoon.Error? problem
function Topics.check_name(name)
  if #name <= 249 and name:find("^[a-zA-Z0-9._-]+$") and name ~= "." and name ~= ".." then
    return
  end
  local message = "%s is not a topic name: it takes 1 to 249 letters, digits, dots, underscores "
    .. "and hyphens"
  return errors.new("INVALID_TOPIC_EXCEPTION", message:format(text.quote(name)), { topic = name })
end

---@param name string
function Topics:add(name)
  local engine, number = self.engine, self.last_number + 1
  local batch_limit = math.min(engine.options.batch_size, engine.options.max_request_size)
  local topic = setmetatable({
    engine = engine,
    name = name,
    number = number,
    native = native.km_topic_new(engine.accumulator, number, batch_limit),
    count = 0,
    partitions = {},
    batches = 0,
    last_used = runtime.now(),
    batch_limit = batch_limit,
    limit_learned = false,
    entry = { name = name, partition_data = {} },
    entry_for = false,
  }, Topic)
  topic.staged = Partition.new(topic, native.KM_STAGED)
  self.by_name[name], self.by_number[number], self.last_number = topic, topic, number

  local metadata = engine.core.metadata
  metadata:track(name, true)
  local known = metadata.topics[name]
  if known and not known.error then topic:update(known) end
  engine.identities:prepare()
end

---@param topic kafmoon.ProducerTopic with no batches
function Topics:remove(topic)
  self.by_name[topic.name], self.by_number[topic.number] = nil, nil
  topic:set_id(nil)
  for _, partition in pairs(topic.partitions) do
    if partition.timer then partition.timer:stop() end
  end
  self.engine.core.metadata:untrack(topic.name)
  native.km_topic_free(topic.native)
end

---@param since number
---@return boolean any was removed
function Topics:remove_idle(since)
  local any = false
  for _, topic in pairs(self.by_name) do
    if topic.batches == 0 and topic.last_used < since then
      self:remove(topic)
      any = true
    end
  end
  return any
end

function Topics:close()
  self:remove_idle(math.huge)
  self.engine.core.metadata:unlisten(self)
end

return Topics
