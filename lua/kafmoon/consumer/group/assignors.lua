-- Shares out partitions when this member leads a classic group.
local Partition = require "kafmoon.consumer.partition"
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"
local sticky = require "kafmoon.consumer.group.sticky"
local text = require "kafmoon.text"
local tables = require "kafmoon.tables"

---@class kafmoon.GroupMember
---@field id string
---@field instance_id? string
---@field topics string[]
---@field owned kafmoon.TopicPartition[] no partition has two owners
---@field generation integer
---@field rack? string

---@alias kafmoon.Shares table<string, kafmoon.TopicPartition[]> by member id

---@class kafmoon.Assignor
---@field name string
---@field cooperative? boolean members keep their partitions while the group rebalances
---@field assign fun(members: kafmoon.GroupMember[], counts: table<string, integer>): kafmoon.Shares

local assignors = {}

---Empty shares, and for each topic the places in `members` of its subscribers, in order.
---@param members kafmoon.GroupMember[]
---@return kafmoon.Shares
---@return table<string, integer[]>
local function survey(members)
  local shares, subscribers = {}, {}
  for place, member in ipairs(members) do
    shares[member.id] = {}
    for _, topic in ipairs(member.topics) do
      local list = subscribers[topic] or {}
      if list[#list] ~= place then list[#list + 1] = place end
      subscribers[topic] = list
    end
  end
  return shares, subscribers
end

local function range(members, partition_counts)
  local shares, subscribers = survey(members)
  for _, topic in ipairs(tables.sorted_keys(subscribers)) do
    local places, index = subscribers[topic], 0
    for i, place in ipairs(places) do
      for _ = 1, math.ceil((partition_counts[topic] - index) / (#places - i + 1)) do
        table.insert(shares[members[place].id], { topic = topic, partition = index })
        index = index + 1
      end
    end
  end
  return shares
end

local function round_robin(members, partition_counts)
  local shares, subscribers = survey(members)
  local last_place = 0
  for _, topic in ipairs(tables.sorted_keys(subscribers)) do
    local places, turn = subscribers[topic], 0
    while places[turn + 1] and places[turn + 1] <= last_place do
      turn = turn + 1
    end
    for index = 0, partition_counts[topic] - 1 do
      last_place = places[(turn + index) % #places + 1]
      table.insert(shares[members[last_place].id], { topic = topic, partition = index })
    end
  end
  return shares
end

local function cooperative_sticky(members, partition_counts)
  local _, subscribers = survey(members)
  return sticky(members, partition_counts, subscribers)
end

---@type table<string, kafmoon.Assignor>
local BUILT_IN = {
  range = { name = "range", assign = range },
  roundrobin = { name = "roundrobin", assign = round_robin },
  ["cooperative-sticky"] = {
    name = "cooperative-sticky",
    cooperative = true,
    assign = cooperative_sticky,
  },
}

-- As Java's properties files name them.
local JAVA_CLASSES = {
  rangeassignor = "range",
  roundrobinassignor = "roundrobin",
  cooperativestickyassignor = "cooperative-sticky",
}

local ASSIGNOR_FIELDS = { name = "string", cooperative = "boolean", assign = "function" }

---@param choice any
---@return kafmoon.Assignor
local function resolve_one(choice)
  if type(choice) == "table" then
    misuse.check_fields("assignor field", choice, ASSIGNOR_FIELDS)
    misuse.check("an assignor's name", choice.name, "string")
    misuse.check("an assignor's assign", choice.assign, "function")
    return choice
  end
  local name = tostring(choice):lower()
  local assignor = BUILT_IN[JAVA_CLASSES[name:match("[^.]*$")] or name]
  if name == "sticky" or name:find("%f[%w]stickyassignor$") then
    misuse.raise(
      'the eager sticky assignor is not offered; use "cooperative-sticky" in every member'
    )
  end
  if not assignor then misuse.unknown("assignor", choice, BUILT_IN) end
  return assignor
end

---Checks the option `partition_assignment_strategy`.
---@param strategy string|table
---@return kafmoon.Assignor[]
function assignors.resolve(strategy)
  local list = {}
  if type(strategy) == "string" then
    for name in strategy:gmatch("[^,%s]+") do
      list[#list + 1] = resolve_one(name)
    end
  else
    for i, choice in ipairs(strategy.name and { strategy } or strategy) do
      list[i] = resolve_one(choice)
    end
  end
  if not list[1] then misuse.raise("partition_assignment_strategy names no assignor") end
  return list
end

---Leaves each partition to the claimant of the latest generation, and returns the owners by key.
---@param members kafmoon.GroupMember[]
---@return table<string, kafmoon.GroupMember>
local function settle_claims(members)
  local owners = {}
  for _, member in ipairs(members) do
    for _, item in ipairs(member.owned) do
      local key = Partition.key_of(item.topic, item.partition)
      if not owners[key] or owners[key].generation < member.generation then owners[key] = member end
    end
  end
  local listed = {}
  for _, member in ipairs(members) do
    local owned = {}
    for _, item in ipairs(member.owned) do
      local key = Partition.key_of(item.topic, item.partition)
      if owners[key] == member and not listed[key] then
        owned[#owned + 1], listed[key] = item, true
      end
    end
    member.owned = owned
  end
  return owners
end

---Static members come first and by instance id, so that a restart leaves the order alone.
---@param a kafmoon.GroupMember
---@param b kafmoon.GroupMember
---@return boolean
local function precedes(a, b)
  if a.instance_id and b.instance_id then return a.instance_id < b.instance_id end
  if a.instance_id or b.instance_id then return a.instance_id ~= nil end
  return a.id < b.id
end

---Checks an assignor's result. Under a cooperative one, a partition that changes hands is left out
---until its owner has let it go.
---@param proposed kafmoon.Shares
---@param members kafmoon.GroupMember[]
---@param counts table<string, integer>
---@param owners table<string, kafmoon.GroupMember>
---@return kafmoon.Shares
local function vet(proposed, members, counts, owners)
  local shares, given = {}, {}
  if type(proposed) ~= "table" then error("it returned " .. text.quote(proposed), 0) end
  for _, member in ipairs(members) do
    local share = {}
    for _, item in ipairs(proposed[member.id] or {}) do
      local index, key = item.partition, Partition.key_of(item.topic, item.partition)
      local exists = index >= 0 and index % 1 == 0 and index < (counts[item.topic] or 0)
      if not exists then error(key .. " does not exist", 0) end
      if given[key] then error(key .. " is assigned twice", 0) end
      given[key] = true
      if (owners[key] or member) == member then share[#share + 1] = item end
    end
    shares[member.id] = share
  end
  for id in pairs(proposed) do
    if not shares[id] then error(text.quote(id) .. " is not a member's id", 0) end
  end
  return shares
end

---@param assignor kafmoon.Assignor
---@param members kafmoon.GroupMember[]
---@param partition_counts table<string, integer> of every subscribed topic; 0 if it is unknown
---@return kafmoon.Shares?
---@return kafmoon.Error?
function assignors.run(assignor, members, partition_counts)
  table.sort(members, precedes)
  local owners, counts = settle_claims(members), {}
  for topic, count in pairs(partition_counts) do
    counts[topic] = count
  end
  local what = "the assignor " .. assignor.name
  local ok, result = runtime.protect(what, function()
    local proposed = assignor.assign(members, counts)
    return vet(proposed, members, partition_counts, assignor.cooperative and owners or {})
  end)
  if ok then return result end
  return nil, errors.new("CALLBACK_FAILED", what .. " failed", { cause = result })
end

return assignors
