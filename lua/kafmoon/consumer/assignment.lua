-- The partitions that a consumer reads, and the events that move them: a seek, a pause, a failure,
-- a new leader. Each ends in `update`, which tells the parts that find offsets and fetch.
local Partition = require "kafmoon.consumer.partition"
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

---@class kafmoon.Assignment
---@field engine kafmoon.ConsumerEngine
---@field topics table<string, table<integer, kafmoon.Partition>>
---@field ready table<integer, kafmoon.Partition> those with something to hand out, in turn
---@field ready_first integer
---@field ready_last integer
---@field unended table<kafmoon.Partition, true> those short of their end, under `stop_at_end`
---@field uncommitted table<kafmoon.Partition, true> those whose `done` may have moved
local Assignment = {}
Assignment.__index = Assignment

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Assignment
function Assignment.new(engine)
  return setmetatable({
    engine = engine,
    topics = {},
    ready = {},
    ready_first = 1,
    ready_last = 0,
    unended = {},
    uncommitted = {},
  }, Assignment)
end

---@param topic string
---@param index integer
---@return kafmoon.Partition?
function Assignment:get(topic, index)
  local partitions = self.topics[topic]
  return partitions and partitions[index]
end

---@return kafmoon.Partition[]
function Assignment:list()
  local list = {}
  for _, partitions in pairs(self.topics) do
    for _, partition in pairs(partitions) do
      list[#list + 1] = partition
    end
  end
  return list
end

---@param selection { topic: string?, partition: integer? }[] what is left out stands for all
---@return kafmoon.Partition[]?
---@return kafmoon.Error? err if something that it names is not assigned
function Assignment:select(selection)
  local selected = {}
  for _, item in ipairs(selection) do
    local topic, index = item.topic, item.partition
    if not topic then return self:list() end
    if not self.topics[topic] or (index and not self:get(topic, index)) then
      local name = index and Partition.key_of(topic, index) or topic
      local fields = { topic = topic, partition = index }
      return nil, errors.new("INVALID_STATE", name .. " is not assigned to this consumer", fields)
    end
    for _, partition in pairs(index and { self:get(topic, index) } or self.topics[topic]) do
      selected[#selected + 1] = partition
    end
  end
  return selected
end

---Splits a new assignment by how it differs from this one.
---@generic T: kafmoon.TopicPartition
---@param wanted T[]
---@return T[] gained
---@return kafmoon.Partition[] surplus
function Assignment:compare(wanted)
  local gained, surplus, keys = {}, {}, {}
  for _, item in ipairs(wanted) do
    local key = Partition.key_of(item.topic, item.partition)
    if not keys[key] and not self:get(item.topic, item.partition) then
      gained[#gained + 1] = item
    end
    keys[key] = true
  end
  for _, partition in ipairs(self:list()) do
    if not keys[partition.key] then surplus[#surplus + 1] = partition end
  end
  return gained, surplus
end

---@param topic string
---@param index integer
---@param fallback? kafmoon.Place where to start if nothing is committed
---@return kafmoon.Partition
function Assignment:add(topic, index, fallback)
  if not self.topics[topic] then
    self.topics[topic] = {}
    self.engine.core.metadata:track(topic, false)
  end
  local partition = Partition.new(topic, index)
  self.topics[topic][index] = partition
  partition.fallback = fallback
  self:follow_leader(partition)
  if partition.leader < 0 then self.engine.core.metadata.refresher:ask_about(topic) end
  self:seek(partition, "committed")
  return partition
end

---@param partition kafmoon.Partition
function Assignment:remove(partition)
  local siblings = self.topics[partition.topic]
  if not siblings or siblings[partition.partition] ~= partition then return end
  siblings[partition.partition] = nil
  if not next(siblings) then
    self.topics[partition.topic] = nil
    self.engine.core.metadata:untrack(partition.topic)
  end
  if partition.timer then partition.timer:stop() end
  partition:place(nil, -1)
  self:update(partition)
  self.unended[partition], self.uncommitted[partition] = nil, nil
  self.engine.delivery:disturb()
end

---@param partition kafmoon.Partition
function Assignment:update(partition)
  self:note_position(partition)
  self.engine.positions:update(partition)
  self.engine.fetcher:update(partition)
end

---@param partition kafmoon.Partition
function Assignment:note_position(partition)
  if not self.engine.options.stop_at_end then return end
  local position, end_offset = partition.position, partition.end_offset
  self.unended[partition] = not (position and end_offset and position >= end_offset) or nil
end

---@param partition kafmoon.Partition
---@param target kafmoon.Place|"committed"
---@param epoch? integer of the record before a numeric target
function Assignment:seek(partition, target, epoch)
  if type(target) == "number" then
    partition:place(target, epoch or -1)
    partition.unverified = partition.fetch_epoch >= 0
    if type(partition.fallback) ~= "number" then partition.fallback = target end
    self.uncommitted[partition] = true
  else
    partition:place(nil, -1)
    partition.target = target
  end
  partition.resting = false
  self:update(partition)
  self.engine.delivery:disturb()
end

---@param partition kafmoon.Partition
---@param paused boolean
function Assignment:set_paused(partition, paused)
  partition.paused_by_script, paused = paused, paused or partition.unsubscribed
  if partition.paused == paused then return end
  partition.paused = paused
  self:update(partition)
  self:mark_ready(partition)
  self.engine.delivery:disturb()
end

---Records that the script has finished with everything before an offset.
---@param partition kafmoon.Partition
---@param offset number
---@param epoch integer
function Assignment:finish(partition, offset, epoch)
  if offset <= partition.done then return end
  partition.done, partition.done_epoch = offset, epoch
  self.uncommitted[partition] = true
end

---@param partition kafmoon.Partition
function Assignment:mark_ready(partition)
  if partition.queued or partition.paused or not partition.head then return end
  partition.queued = true
  self.ready_last = self.ready_last + 1
  self.ready[self.ready_last] = partition
end

---The partition whose turn it is.
---@return kafmoon.Partition?
function Assignment:first_ready()
  local partition = self.ready[self.ready_first]
  while partition and (partition.paused or not partition.head) do
    self:end_turn()
    partition = self.ready[self.ready_first]
  end
  return partition
end

function Assignment:end_turn()
  local first = self.ready_first
  local partition = self.ready[first]
  self.ready[first], partition.queued = nil, false
  if first == self.ready_last then
    self.ready_first, self.ready_last = 1, 0
  else
    self.ready_first = first + 1
  end
  self:mark_ready(partition)
end

---Gives the script an error after the records fetched so far. The partition then tries again.
---@param partition kafmoon.Partition
---@param err kafmoon.Error
function Assignment:report(partition, err)
  partition:push {
    error = errors.with(err, { topic = partition.topic, partition = partition.partition }),
  }
  partition.halted, partition.failures = true, 0
  self:update(partition)
  self:mark_ready(partition)
  self.engine.changed:notify()
end

---@param partition kafmoon.Partition
---@param seconds number
function Assignment:rest(partition, seconds)
  partition.timer = partition.timer
    or runtime.timer(function()
      partition.resting = false
      self:update(partition)
    end)
  partition.timer:start(runtime.now() + seconds)
  partition.resting = true
  self:update(partition)
end

---Backs off after a failed request, or reports the error if it is not to be retried.
---@param partition kafmoon.Partition
---@param api string
---@param err kafmoon.Error
function Assignment:retry(partition, api, err)
  local delay = self.engine:retry_delay(partition, api, err)
  if not delay then return self:report(partition, err) end
  self.engine.core.metadata:refresh()
  self:rest(partition, delay)
end

---Adopts what the metadata says. Returns whether that was news.
---@param partition kafmoon.Partition
---@return boolean
function Assignment:follow_leader(partition)
  local topic = self.engine.core.metadata.topics[partition.topic]
  local known = topic and topic.partitions[partition.partition]
  local leader, epoch = known and known.leader or -1, known and known.leader_epoch or -1
  local id = topic and topic.id or partition.topic_id
  local missing = topic and topic.error and topic.error.name == "UNKNOWN_TOPIC_OR_PARTITION"
  if partition.deleted and not missing then self.uncommitted[partition] = true end
  partition.deleted = missing

  if partition.topic_id and id ~= partition.topic_id then
    self.engine:log("warn", partition.key .. " was deleted and created again; reading the new one")
    partition.topic_id, partition.leader, partition.leader_epoch = id, leader, epoch
    partition.committed, partition.end_offset, partition.fallback = nil, nil, nil
    self:seek(partition, "beginning")
    return true
  end
  if
    leader == partition.leader
    and epoch <= partition.leader_epoch
    and id == partition.topic_id
  then
    return false
  end
  if epoch > partition.leader_epoch then
    partition.leader_epoch, partition.unverified = epoch, partition.fetch_epoch >= 0
  end
  partition.leader, partition.topic_id = leader, id
  partition.replica, partition.resting, partition.lookup = nil, false, nil
  return true
end

---Returns whether some partition still lacks a leader.
---@return boolean
function Assignment:on_metadata()
  local leaderless = false
  for _, partition in ipairs(self:list()) do
    if self:follow_leader(partition) then self:update(partition) end
    if partition.leader < 0 then
      leaderless = true
      local err = not partition.halted
        and self.engine.topic_watch:problem(partition.topic, partition.partition)
      if err then self:report(partition, err) end
    end
  end
  return leaderless
end

return Assignment
