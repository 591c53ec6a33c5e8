-- The `consumer` group protocol (KIP-848): one heartbeat states what the member has, and its answer
-- what it should have.
local errors = require "kafmoon.errors"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"
local topic_lists = require "kafmoon.consumer.topic_lists"
local uuid = require "kafmoon.protocol.uuid"

---@class kafmoon.BrokerAssignedProtocol: kafmoon.GroupProtocol
---@field member kafmoon.Member
---@field engine kafmoon.ConsumerEngine
---@field target? { topic_id: string, partitions: integer[] }[]
---@field signature? string of the target
---@field stale boolean the assignment may differ from the target
---@field unresolved boolean the target has a topic whose name is unknown
---@field names table<string, string> by topic id
---@field ids table<string, string> by name
---@field told? string[] the topics in the latest heartbeat
---@field haste number seconds to the next heartbeat while more is expected
local BrokerAssigned = {}
BrokerAssigned.__index = BrokerAssigned

local API = "ConsumerGroupHeartbeat"
local JOIN_EPOCH, LEAVE_EPOCH, STATIC_LEAVE_EPOCH = 0, -1, -2
local FIRST_HASTE = 0.05

---@return string
local function random_id()
  local bytes = {}
  for i = 1, 16 do
    bytes[i] = string.char(math.floor(native.km_random() * 256))
  end
  return uuid.texts[table.concat(bytes)]
end

---@param member kafmoon.Member
---@return kafmoon.BrokerAssignedProtocol
function BrokerAssigned.new(member)
  member.id = random_id()
  return setmetatable({
    member = member,
    engine = member.engine,
    stale = false,
    unresolved = false,
    names = {},
    ids = {},
    haste = FIRST_HASTE,
  }, BrokerAssigned)
end

function BrokerAssigned:wants_rebalance()
  return self.stale
end

function BrokerAssigned:forget()
  self.target, self.signature, self.stale, self.haste = nil, nil, false, FIRST_HASTE
end

function BrokerAssigned:reconsider()
  if self.told ~= self.engine.subscription.names then
    self.haste, self.member.settled_at = FIRST_HASTE, nil
    self.member:hurry()
  end
  if self.unresolved and self.target then self.stale = true end
  return self.unresolved
end

---@param epoch integer
---@param body table
---@param deadline number
---@return table? response
---@return kafmoon.Error?
function BrokerAssigned:ask(epoch, body, deadline)
  local member, options = self.member, self.engine.options
  local incarnation = member.incarnation
  body.group_id, body.instance_id = options.group_id, options.group_instance_id
  body.member_id, body.member_epoch = member.id, epoch
  local response, err = self.engine:ask_coordinator(API, function()
    return member.incarnation == incarnation and body or nil
  end, { lane = member.heartbeat_lane, deadline = deadline })
  if not response then return nil, err end
  return response, self.engine:coordinator_error(API, response.error_code, response.error_message)
end

---@param err kafmoon.Error
---@return number seconds to the next heartbeat
function BrokerAssigned:on_error(err)
  if err.name == "FENCED_MEMBER_EPOCH" or err.name == "UNKNOWN_MEMBER_ID" then
    self.member:expel(err)
    return 0
  elseif err.name == "UNSUPPORTED_VERSION" then
    local message = 'group_protocol = "consumer" needs Kafka 4.0 or later; use "classic"'
    err = errors.new(err.code, message, { cause = err })
  end
  return self.member:on_error(err)
end

---@param target { topic_id: string, partitions: integer[] }[]
function BrokerAssigned:adopt(target)
  local parts = {}
  for i, topic in ipairs(target) do
    table.sort(topic.partitions)
    parts[i] = topic.topic_id .. table.concat(topic.partitions, ",")
  end
  table.sort(parts)
  local signature = table.concat(parts, " ")
  if signature == self.signature and self.member.settled_at then return end
  if signature ~= self.signature then self.haste = FIRST_HASTE end
  self.target, self.signature, self.stale = target, signature, true
  self.member.settled_at = nil
  self.member.wake:notify()
end

-- Every heartbeat states everything, so none depends on whether the one before it arrived.
function BrokerAssigned:heartbeat()
  local engine, member, options = self.engine, self.member, self.engine.options
  local owned = topic_lists.nest(engine.assignment:list(), "topic", "partitions")
  for _, topic in ipairs(owned) do
    topic.topic_id = self.ids[topic.topic]
  end
  self.told = engine.subscription.names
  local incarnation = member.incarnation
  local response, err = self:ask(math.max(member.generation, JOIN_EPOCH), {
    rack_id = engine.client.options.client_rack,
    rebalance_timeout_ms = options.max_poll_interval_ms,
    subscribed_topic_names = self.told,
    server_assignor = options.group_remote_assignor,
    topic_partitions = owned,
  }, member:heartbeat_deadline())
  if member.incarnation ~= incarnation then return 0 end
  if err or not response then return self:on_error(assert(err)) end

  member:note_contact()
  member.id, member.generation = response.member_id or member.id, response.member_epoch
  if response.assignment then self:adopt(response.assignment.topic_partitions) end
  -- One change tends to be followed by another, as other members let go, so ask again soon.
  local interval = math.min(response.heartbeat_interval_ms, options.session_timeout_ms / 3) / 1000
  self.haste = math.min(self.haste * 1.5, math.max(interval, FIRST_HASTE))
  return self.haste
end

---The target, as far as its topics' names are known.
---@return kafmoon.TopicPartition[]
function BrokerAssigned:resolve()
  local known, names, topics = self.engine.core.metadata.topic_names, {}, {}
  self.unresolved = false
  for _, topic in ipairs(self.target) do
    local name = known[topic.topic_id] or self.names[topic.topic_id]
    if name then
      names[topic.topic_id], self.ids[name] = name, topic.topic_id
      topics[#topics + 1] = { topic = name, partitions = topic.partitions }
    else
      self.unresolved = true
      self.engine.core.metadata:refresh()
    end
  end
  self.names = names
  return topic_lists.flatten(topics)
end

function BrokerAssigned:rebalance()
  local engine, member = self.engine, self.member
  local gained, surplus = engine.assignment:compare(self:resolve())
  if surplus[1] then -- the target may change meanwhile, so gains wait for the next pass
    engine.ownership:revoke(surplus)
    return member:hurry()
  end
  self.stale = false
  if not self.unresolved then member.settled_at = runtime.now() end
  engine.ownership:gain(gained, engine.subscription.start)
  if gained[1] then member:hurry() end
end

function BrokerAssigned:leave(deadline)
  if not self.told then return end
  self:ask(
    self.engine.options.group_instance_id and STATIC_LEAVE_EPOCH or LEAVE_EPOCH,
    {},
    deadline
  )
end

return BrokerAssigned
