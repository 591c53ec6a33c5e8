-- The partitions fetched from one broker, and which of them its next Fetch must mention (KIP-227).
local topic_lists = require "kafmoon.consumer.topic_lists"

---@class kafmoon.FetchSession
---@field id integer 0 without a session
---@field epoch integer 0 for a full fetch
---@field count integer
---@field members table<kafmoon.Partition, string|false> with the topic id that the broker was told
---@field ring? kafmoon.Partition[] the members in turn; made again after they change
---@field places table<kafmoon.Partition, integer> in the ring
---@field last_served? kafmoon.Partition
---@field backlogged? boolean the last reply was well filled, and the broker grants no session
---@field partial? boolean the last request left out some members
---@field changed table<kafmoon.Partition, true> since the last request was built
---@field forgotten table<string, { topic: string, topic_id: string?, partition: integer }>
---@field uses_ids boolean
---@field restarted? boolean since the last request was built
local Session = {}
Session.__index = Session

local NO_SESSION, SESSIONLESS_EPOCH, LAST_EPOCH = 0, -1, 2 ^ 31 - 1

-- Without a session every request lists its partitions. While a few of them fill each reply,
-- listing thousands would cost more than the records do.
local BACKLOG_WINDOW = 64

---@return kafmoon.FetchSession
function Session.new()
  return setmetatable({
    id = NO_SESSION,
    epoch = 0,
    count = 0,
    members = {},
    places = {},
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
    self.count, self.ring = self.count + 1, nil
    local former = self.forgotten[partition.key]
    self.forgotten[partition.key] = nil
    told = id
    if former then told = former.topic_id or false end
  end
  if told ~= id or (self.uses_ids and not id) then self:restart() end
  self.members[partition], self.changed[partition] = id, true
end

---@param partition kafmoon.Partition
function Session:remove(partition)
  self.forgotten[partition.key] = {
    topic = partition.topic,
    topic_id = self.members[partition] or nil,
    partition = partition.partition,
  }
  self.members[partition], self.changed[partition] = nil, nil
  self.count, self.ring = self.count - 1, nil
end

---Whether the reply to the last request speaks of the partition as it is now.
---@param partition kafmoon.Partition
---@return boolean
function Session:is_current(partition)
  return self.members[partition] ~= nil and not self.changed[partition]
end

---@return kafmoon.Partition[]
function Session:make_ring()
  local ring, places = {}, {}
  for partition in pairs(self.members) do
    ring[#ring + 1] = partition
  end
  table.sort(ring, topic_lists.precedes)
  for place, partition in ipairs(ring) do
    places[partition] = place
  end
  self.ring, self.places = ring, places
  return ring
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

---@param topics table[]
---@param partition kafmoon.Partition
---@param max_bytes integer
local function mention(topics, partition, max_bytes)
  append(topics, partition, {
    partition = partition.partition,
    current_leader_epoch = partition.leader_epoch,
    fetch_offset = partition.fetch_offset,
    partition_max_bytes = max_bytes,
  })
end

---Fills in the session's part of a Fetch request.
---@param request table
---@param partition_max_bytes integer
function Session:build(request, partition_max_bytes)
  local topics, forgotten = {}, {}
  self.partial = self.backlogged and self.epoch == 0 and self.count > BACKLOG_WINDOW
  if self.epoch == 0 then
    -- A broker fills a reply from the front, so this one starts where the last one ended.
    local ring = self.ring or self:make_ring()
    local start = self.places[self.last_served] or 0
    self.uses_ids = true
    for i = start, start + (self.partial and BACKLOG_WINDOW or self.count) - 1 do
      local partition = ring[i % self.count + 1]
      mention(topics, partition, partition_max_bytes)
      if self.members[partition] == false then self.uses_ids = false end
    end
  else
    for partition in pairs(self.changed) do
      mention(topics, partition, partition_max_bytes)
    end
    for _, former in pairs(self.forgotten) do
      append(forgotten, former, former.partition)
    end
  end
  request.session_id, request.session_epoch = self.id, self.epoch
  if self.partial then
    request.session_epoch, request.max_wait_ms = SESSIONLESS_EPOCH, 0
  end
  request.topics, request.forgotten_topics_data = topics, forgotten
  self.changed, self.forgotten, self.restarted = {}, {}, false
end

---@param response table a Fetch response without an error of its own
---@param well_filled boolean
function Session:accept(response, well_filled)
  self.backlogged = well_filled and response.session_id == NO_SESSION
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
