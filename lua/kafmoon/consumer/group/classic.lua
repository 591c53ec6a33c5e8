-- The classic group protocol: JoinGroup, SyncGroup and Heartbeat, with one member as the assignor.
local assignors = require "kafmoon.consumer.group.assignors"
local errors = require "kafmoon.errors"
local payloads = require "kafmoon.consumer.group.payloads"
local runtime = require "kafmoon.runtime"
local tables = require "kafmoon.tables"

---@class kafmoon.ClassicProtocol: kafmoon.GroupProtocol
---@field member kafmoon.Member
---@field engine kafmoon.ConsumerEngine
---@field assignors kafmoon.Assignor[]
---@field needs_join boolean
---@field cooperative boolean the group's assignor lets members keep partitions in a rebalance
---@field joins integer voids the answer to a heartbeat from before the latest one
---@field joining? boolean from JoinGroup to the end of SyncGroup, when a heartbeat would be stale
---@field has_synced? boolean
---@field joined_with? string[] the topics in the latest JoinGroup
---@field watched table<string, integer> as leader: the partition counts that it assigned from
local Classic = {}
Classic.__index = Classic

local PROTOCOL_TYPE = "consumer"
local FRESH_SECONDS = 1
local JOIN_MARGIN = 5 -- seconds beyond the rebalance timeout

---@param member kafmoon.Member
---@return kafmoon.ClassicProtocol
function Classic.new(member)
  return setmetatable({
    member = member,
    engine = member.engine,
    assignors = member.engine.assignors,
    needs_join = true,
    cooperative = false,
    joins = 0,
    watched = {},
  }, Classic)
end

function Classic:wants_rebalance()
  return self.needs_join
end

function Classic:rejoin()
  self.needs_join, self.member.settled_at = true, nil
  self.member.wake:notify()
end

function Classic:forget()
  self:rejoin()
end

---@param name string
---@return integer
function Classic:partition_count(name)
  local topic = self.engine.core.metadata.topics[name]
  return topic and topic.partition_count or 0
end

function Classic:reconsider()
  local lacking, changed = false, self.joined_with ~= self.engine.subscription.names
  for name, count in pairs(self.watched) do
    local current = self:partition_count(name)
    lacking, changed = lacking or current == 0, changed or current ~= count
  end
  if changed then self:rejoin() end
  return lacking
end

---Follows the metadata of the topics that the group reads, in place of those followed so far.
---@param names string[]
function Classic:watch(names)
  local metadata, former = self.engine.core.metadata, self.watched
  self.watched = {}
  for _, name in ipairs(names) do
    metadata:track(name, false)
    self.watched[name] = self:partition_count(name)
    if self.watched[name] == 0 then metadata:refresh() end
  end
  for name in pairs(former) do
    metadata:untrack(name)
  end
end

---Sends a request as this member. Gives nothing at all if the membership ended meanwhile.
---@param api string
---@param body table
---@param parks? boolean the coordinator holds it until the other members have come
---@return table? response
---@return kafmoon.Error?
function Classic:ask(api, body, parks)
  local member, options = self.member, self.engine.options
  local incarnation, joins = member.incarnation, self.joins
  body.group_id, body.member_id = options.group_id, member.id
  body.group_instance_id, body.protocol_type = options.group_instance_id, PROTOCOL_TYPE
  local how = { lane = member.heartbeat_lane, deadline = member:heartbeat_deadline() }
  if parks then
    how.lane, how.deadline =
      member, runtime.now() + options.max_poll_interval_ms / 1000 + JOIN_MARGIN
  end
  local response, err = self.engine:ask_coordinator(api, function()
    if member.incarnation ~= incarnation then return nil end
    self.parked = self.parked or parks
    return body
  end, how)
  if parks then self.parked = false end
  if member.incarnation ~= incarnation or self.joins ~= joins then return nil end
  if not response then return nil, err end
  err = self.engine:coordinator_error(api, response.error_code)
  if not err or err.name == "REBALANCE_IN_PROGRESS" then member:note_contact() end
  return response, err
end

---@param err kafmoon.Error
---@return number seconds to back off
function Classic:on_error(err)
  if err.name == "REBALANCE_IN_PROGRESS" then
    self:rejoin()
  elseif err.name == "UNKNOWN_MEMBER_ID" or err.name == "ILLEGAL_GENERATION" then
    if err.name == "UNKNOWN_MEMBER_ID" then self.member.id = "" end
    self.member:expel(err)
  else
    return self.member:on_error(err)
  end
  return 0
end

function Classic:heartbeat()
  local interval, member = self.engine.options.heartbeat_interval_ms / 1000, self.member
  if member.generation < 0 or self.joining then return interval end
  local _, err = self:ask("Heartbeat", { generation_id = member.generation })
  local backoff = err and self:on_error(err) or 0
  return backoff > 0 and math.min(backoff, interval) or interval
end

---Gives up what may not be kept through the rebalance.
function Classic:prepare()
  local engine, subscribed, surplus = self.engine, {}, {}
  for _, name in ipairs(engine.subscription.names) do
    subscribed[name] = self.cooperative
  end
  for _, partition in ipairs(engine.assignment:list()) do
    if not subscribed[partition.topic] then surplus[#surplus + 1] = partition end
  end
  engine.ownership:revoke(surplus)
  -- The newcomer may force an assignor that hands over partitions without waiting for us.
  if not engine.closed then engine.commits:commit_finished(self.member:heartbeat_deadline()) end
end

---@return table? response
---@return kafmoon.Error?
function Classic:join()
  local engine, member, protocols = self.engine, self.member, {}
  self.needs_join, self.joined_with, self.joins = false, engine.subscription.names, self.joins + 1
  local metadata = payloads.encode_subscription {
    id = member.id,
    topics = self.joined_with,
    owned = engine.assignment:list(),
    generation = member.generation,
    rack = engine.client.options.client_rack,
  }
  for i, assignor in ipairs(self.assignors) do
    protocols[i] = { name = assignor.name, metadata = metadata }
  end
  local body = {
    session_timeout_ms = engine.options.session_timeout_ms,
    rebalance_timeout_ms = engine.options.max_poll_interval_ms,
    protocols = protocols,
  }
  local response, err = self:ask("JoinGroup", body, true)
  if response and err and err.name == "MEMBER_ID_REQUIRED" then
    member.id = response.member_id
    response, err = self:ask("JoinGroup", body, true)
  end
  if err or not response then return nil, err end
  member.id, member.generation = response.member_id, response.generation_id
  return response
end

---Whether the metadata that was asked for on subscribing will do for the first assignment.
---@param names string[]
---@return boolean
function Classic:just_looked_up(names)
  local interests, recently = self.engine.core.metadata.interests, runtime.now() - FRESH_SECONDS
  for _, name in ipairs(names) do
    local interest = not self.has_synced and interests[name]
    if not interest or interest.answered_at < recently then return false end
  end
  return true
end

---The leader's work.
---@param joined table the JoinGroup response
---@param assignor kafmoon.Assignor
---@return table[]? assignments for SyncGroup
---@return kafmoon.Error?
function Classic:assign(joined, assignor)
  local members, topics = {}, {}
  for i, entry in ipairs(joined.members) do
    local member, err = payloads.decode_subscription(entry.metadata)
    if not member then return nil, err end
    member.id, member.instance_id, members[i] = entry.member_id, entry.group_instance_id, member
    for _, name in ipairs(member.topics) do
      topics[name] = true
    end
  end
  local names = tables.sorted_keys(topics)
  if not self:just_looked_up(names) then
    local fetched, err = self.engine.core.metadata:fetch(names, self.member:heartbeat_deadline())
    if not fetched then return nil, err end
  end
  if self.member.stopped then return nil end
  self:watch(names)
  if joined.skip_assignment then return {} end

  local shares, err = assignors.run(assignor, members, self.watched)
  if not shares then return nil, err end
  local assignments = {}
  for i, member in ipairs(members) do
    assignments[i] =
      { member_id = member.id, assignment = payloads.encode_assignment(shares[member.id]) }
  end
  return assignments
end

---@param joined table the JoinGroup response
---@return kafmoon.TopicPartition[]? this member's share
---@return kafmoon.Error?
function Classic:sync(joined)
  local member, assignor = self.member, nil
  for _, offered in ipairs(self.assignors) do
    if offered.name == joined.protocol_name then assignor = offered end
  end
  if not assignor then
    return nil, errors.new("INCONSISTENT_GROUP_PROTOCOL", "the group chose an assignor we lack")
  end

  local assignments = {}
  self:watch {} -- the metadata fetched for assigning must be no reason to rejoin
  if joined.leader == member.id then
    local made, err = self:assign(joined, assignor)
    if not made then return nil, err end
    assignments = made
  end
  local body = {
    generation_id = joined.generation_id,
    protocol_name = assignor.name,
    assignments = assignments,
  }
  local response, failure = self:ask("SyncGroup", body, true)
  if failure or not response then return nil, failure end
  self.has_synced, self.cooperative = true, assignor.cooperative == true
  return payloads.decode_assignment(response.assignment)
end

function Classic:rebalance()
  local engine, member = self.engine, self.member
  self:prepare()
  if engine.closed or not member:is_active() then return end
  self.joining = true
  local share, err = self:join()
  if share then
    share, err = self:sync(share)
  end
  self.joining = false
  if not share then
    self.needs_join = true
    local backoff = err and self:on_error(err) or 0
    if backoff > 0 and not member.stopped then runtime.sleep_until(runtime.now() + backoff) end
    return
  end

  local incarnation = member.incarnation
  local gained, surplus = engine.assignment:compare(share)
  if surplus[1] then
    engine.ownership:revoke(surplus)
    self:rejoin() -- the next round gives them to their new owners
  end
  if member.incarnation ~= incarnation then return end
  if not self.needs_join then member.settled_at = runtime.now() end
  engine.ownership:gain(gained, engine.subscription.start)
end

function Classic:leave(deadline)
  local member, options = self.member, self.engine.options
  local id = member.id
  self:watch {}
  if id == "" or options.group_instance_id then return end
  member.id = ""
  local body = { group_id = options.group_id, member_id = id, members = { { member_id = id } } }
  self.engine:ask_coordinator("LeaveGroup", body, { deadline = deadline })
end

return Classic
