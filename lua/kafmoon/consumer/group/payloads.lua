-- What members of a classic group tell each other: a version number, then a struct. Later versions
-- only append fields, so a newer one is read as the newest that we know.
local errors = require "kafmoon.errors"
local protocol = require "kafmoon.protocol"
local topic_lists = require "kafmoon.consumer.topic_lists"

local payloads = {}

local VERSION = 3
local SUBSCRIPTION, ASSIGNMENT = "ConsumerProtocolSubscription", "ConsumerProtocolAssignment"

---@param name string
---@param body table
---@return string
local function encode(name, body)
  return string.char(0, VERSION) .. protocol.struct(name):encode(VERSION, body)
end

---@param name string
---@param bytes string
---@return table?
---@return kafmoon.Error?
local function decode(name, bytes)
  local high, low = bytes:byte(1, 2)
  local version = math.min((high or 0) * 256 + (low or 0), VERSION)
  local body, problem = protocol.struct(name):decode(version, bytes:sub(3))
  if body then return body end
  local message = ("a member of the group sent a malformed %s: %s"):format(name, problem)
  return nil, errors.new("INCONSISTENT_GROUP_PROTOCOL", message)
end

---@param member kafmoon.GroupMember
---@return string
function payloads.encode_subscription(member)
  return encode(SUBSCRIPTION, {
    topics = member.topics,
    owned_partitions = topic_lists.nest(topic_lists.plain(member.owned), "topic", "partitions"),
    generation_id = member.generation,
    rack_id = member.rack,
  })
end

---@param bytes string
---@return kafmoon.GroupMember? member without its ids
---@return kafmoon.Error?
function payloads.decode_subscription(bytes)
  local body, err = decode(SUBSCRIPTION, bytes)
  if not body then return nil, err end
  return {
    id = "",
    topics = body.topics,
    owned = topic_lists.flatten(body.owned_partitions),
    generation = body.generation_id,
    rack = body.rack_id,
  }
end

---@param share kafmoon.TopicPartition[]
---@return string
function payloads.encode_assignment(share)
  return encode(
    ASSIGNMENT,
    { assigned_partitions = topic_lists.nest(share, "topic", "partitions") }
  )
end

---@param bytes string
---@return kafmoon.TopicPartition[]?
---@return kafmoon.Error?
function payloads.decode_assignment(bytes)
  if bytes == "" then return {} end -- the leader left this member out
  local body, err = decode(ASSIGNMENT, bytes)
  if not body then return nil, err end
  return topic_lists.flatten(body.assigned_partitions)
end

return payloads
