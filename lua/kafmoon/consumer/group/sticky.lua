-- The sticky assignment: as even as the subscriptions allow, moving few partitions to get there.
local tables = require "kafmoon.tables"

---@class kafmoon.StickyHolder
---@field load integer
---@field held table<string, integer[]> by topic; what it already owned comes first, and goes last
---@field topics string[]

---@param holder kafmoon.StickyHolder
---@param topic string
---@param index integer
local function give(holder, topic, index)
  table.insert(holder.held[topic], index)
  holder.load = holder.load + 1
end

---@param holders kafmoon.StickyHolder[]
---@param places integer[]
---@return kafmoon.StickyHolder
local function lightest(holders, places)
  local best = holders[places[1]]
  for i = 2, #places do
    if holders[places[i]].load < best.load then best = holders[places[i]] end
  end
  return best
end

---Moves one partition to the lightest member that may have it, if that makes things more even.
---@param giver kafmoon.StickyHolder
---@param holders kafmoon.StickyHolder[]
---@param subscribers table<string, integer[]>
---@param least_load integer of all members
---@return boolean
local function pass_one(giver, holders, subscribers, least_load)
  local taker, chosen
  for _, topic in ipairs(giver.topics) do
    local candidate = giver.held[topic][1] and lightest(holders, subscribers[topic])
    if candidate and candidate.load < (taker and taker.load or giver.load - 1) then
      taker, chosen = candidate, topic
      if taker.load == least_load then break end
    end
  end
  if not taker then return false end
  giver.load = giver.load - 1
  give(taker, chosen, table.remove(giver.held[chosen]))
  return true
end

---Takes from the heaviest member until none can give. Each move lowers the sum of the squared
---loads, so this ends.
---@param holders kafmoon.StickyHolder[]
---@param subscribers table<string, integer[]>
local function balance(holders, subscribers)
  local stuck, moved = {}, false
  while true do
    local heaviest, least_load = nil, math.huge
    for _, holder in ipairs(holders) do
      least_load = math.min(least_load, holder.load)
      if not stuck[holder] and holder.load > (heaviest and heaviest.load or 0) then
        heaviest = holder
      end
    end
    if heaviest and heaviest.load > least_load + 1 then
      stuck[heaviest] = not pass_one(heaviest, holders, subscribers, least_load)
      moved = moved or not stuck[heaviest]
    elseif moved then
      stuck, moved = {}, false
    else
      return
    end
  end
end

---@param members kafmoon.GroupMember[]
---@param partition_counts table<string, integer>
---@param subscribers table<string, integer[]> places in `members`, by topic
---@return kafmoon.Shares
return function(members, partition_counts, subscribers)
  local topics, holders, taken = tables.sorted_keys(subscribers), {}, {}
  for place = 1, #members do
    holders[place] = { load = 0, held = {}, topics = {} }
  end
  for _, topic in ipairs(topics) do
    taken[topic] = {}
    for _, place in ipairs(subscribers[topic]) do
      holders[place].held[topic] = {}
      table.insert(holders[place].topics, topic)
    end
  end

  for place, member in ipairs(members) do
    for _, item in ipairs(member.owned) do
      local topic, index = item.topic, item.partition
      if holders[place].held[topic] and index >= 0 and index < partition_counts[topic] then
        give(holders[place], topic, index)
        taken[topic][index] = true
      end
    end
  end

  -- Topics with the fewest subscribers leave the least choice, so they go first.
  table.sort(topics, function(a, b)
    if #subscribers[a] ~= #subscribers[b] then return #subscribers[a] < #subscribers[b] end
    return a < b
  end)
  for _, topic in ipairs(topics) do
    for index = 0, partition_counts[topic] - 1 do
      if not taken[topic][index] then give(lightest(holders, subscribers[topic]), topic, index) end
    end
  end
  balance(holders, subscribers)

  local shares = {}
  for place, member in ipairs(members) do
    local share = {}
    for _, topic in ipairs(holders[place].topics) do
      for _, index in ipairs(holders[place].held[topic]) do
        share[#share + 1] = { topic = topic, partition = index }
      end
    end
    shares[member.id] = share
  end
  return shares
end
