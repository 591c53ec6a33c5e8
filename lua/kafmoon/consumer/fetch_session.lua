-- The partitions fetched from one broker, and which of them its next Fetch must mention (KIP-227).

---@class kafmoon.FetchSession
---@field id integer 0 without a session
---@field epoch integer 0 for a full fetch
---@field count integer
---@field members table<kafmoon.Partition, string|false> with the topic id that the broker was told
---@field order kafmoon.Partition[] for full fetches; may hold repeats and former members
---@field served table<kafmoon.Partition, true> those that got records since the last full fetch
---@field changed table<kafmoon.Partition, true> since the last request was built
---@field forgotten table<string, { topic: string, topic_id: string?, partition: integer }>
---@field uses_ids boolean
---@field restarted? boolean since the last request was built
local Session = {}
Session.__index = Session

local NO_SESSION, LAST_EPOCH = 0, 2 ^ 31 - 1

---@return kafmoon.FetchSession
function Session.new()
  return setmetatable({
    id = NO_SESSION,
    epoch = 0,
    count = 0,
    members = {},
    order = {},
    served = {},
    changed = {},
    forgotten = {},
    uses_ids = false,
  }, Session)
end

---Makes the next fetch a full one, which replaces the broker's session.
function Session:restart()
  self.epoch, self.restarted = 0, true
end

---Adds a partition, or notes that its offset or epoch has changed.
---@param partition kafmoon.Partition
function Session:put(partition)
  local id, told = partition.topic_id or false, self.members[partition]
  if told == nil then
    self.count = self.count + 1
    self.order[#self.order + 1] = partition
    local former = self.forgotten[partition.key]
    self.forgotten[partition.key] = nil
    told = id
    if former then told = former.topic_id or false end
  end
  if told ~= id or (self.uses_ids and not id) then self:restart() end
  self.members[partition], self.changed[partition] = id, true
  if #self.order > 2 * self.count + 64 then self:rotate() end
end

---@param partition kafmoon.Partition
function Session:remove(partition)
  self.forgotten[partition.key] = {
    topic = partition.topic,
    topic_id = self.members[partition] or nil,
    partition = partition.partition,
  }
  self.members[partition], self.changed[partition], self.served[partition] = nil, nil, nil
  self.count = self.count - 1
end

---Whether the reply to the last request speaks of the partition as it is now.
---@param partition kafmoon.Partition
---@return boolean
function Session:is_current(partition)
  return self.members[partition] ~= nil and not self.changed[partition]
end

-- A broker fills a reply from the front, so those that were served go to the back.
function Session:rotate()
  local order, served, seen = {}, {}, {}
  for _, partition in ipairs(self.order) do
    if self.members[partition] ~= nil and not seen[partition] then
      local list = self.served[partition] and served or order
      list[#list + 1], seen[partition] = partition, true
    end
  end
  self.order, self.served = table.move(served, 1, #served, #order + 1, order), {}
end

---Appends to a request's list of topics, in which a topic may stand more than once.
---@param topics table[]
---@param partition { topic: string, topic_id: string? }
---@param entry any
local function append(topics, partition, entry)
  local last = topics[#topics]
  if last and last.topic == partition.topic then
    last.partitions[#last.partitions + 1] = entry
  else
    topics[#topics + 1] =
      { topic = partition.topic, topic_id = partition.topic_id, partitions = { entry } }
  end
end

---Fills in the session's part of a Fetch request.
---@param request table
---@param partition_max_bytes integer
function Session:build(request, partition_max_bytes)
  local topics, forgotten = {}, {}
  local function mention(partition)
    append(topics, partition, {
      partition = partition.partition,
      current_leader_epoch = partition.leader_epoch,
      fetch_offset = partition.fetch_offset,
      partition_max_bytes = partition_max_bytes,
    })
  end
  if self.epoch == 0 then
    self:rotate()
    self.uses_ids = true
    for _, partition in ipairs(self.order) do
      mention(partition)
      if self.members[partition] == false then self.uses_ids = false end
    end
  else
    for partition in pairs(self.changed) do
      mention(partition)
    end
    for _, former in pairs(self.forgotten) do
      append(forgotten, former, former.partition)
    end
  end
  request.session_id, request.session_epoch = self.id, self.epoch
  request.topics, request.forgotten_topics_data = topics, forgotten
  self.changed, self.forgotten, self.restarted = {}, {}, false
end

---@param response table a Fetch response without an error of its own
function Session:accept(response)
  if self.epoch > 0 and response.session_id == NO_SESSION then return self:restart() end
  self.id = response.session_id
  if self.id ~= NO_SESSION and not self.restarted then self.epoch = self.epoch % LAST_EPOCH + 1 end
end

---Starts again without naming the old session, which the broker no longer has.
function Session:abandon()
  self.id = NO_SESSION
  self:restart()
end

return Session
