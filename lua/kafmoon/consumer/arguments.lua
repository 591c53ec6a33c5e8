-- Checks what scripts pass to a consumer's methods.
local Record = require "kafmoon.batch.record"
local fields = require "kafmoon.batch.fields"
local misuse = require "kafmoon.misuse"
local text = require "kafmoon.text"

local arguments = {}

local MAX_PARTITION, MAX_OFFSET, MAX_TOPIC_LENGTH = 2 ^ 31 - 1, 2 ^ 53, 249

---@param what string
---@param value any
---@param max number
local function check_whole(what, value, max)
  misuse.check(what, value, "number")
  fields.check_whole(what, value, max)
end

---@param name any
local function check_topic(name)
  misuse.check("a topic", name, "string")
  if #name <= MAX_TOPIC_LENGTH and name:find("^[%w._-]+$") then return end
  local rule = "1 to %d letters, digits, dots, underscores and hyphens"
  misuse.raise("%s is no topic name, which is " .. rule, text.quote(name), MAX_TOPIC_LENGTH)
end

local PLACE_NAMES = { beginning = true, ["end"] = true }
local PLACE_FIELDS = { timestamp_ms = "number", last = "number" }

---@param place any
---@return kafmoon.Place
function arguments.place(place)
  if type(place) == "number" then
    check_whole("an offset", place, MAX_OFFSET)
  elseif type(place) == "string" then
    if not PLACE_NAMES[place] then misuse.unknown("place", place, PLACE_NAMES) end
  elseif type(place) == "table" then
    misuse.check_fields("field of a place", place, PLACE_FIELDS)
    if (place.last == nil) == (place.timestamp_ms == nil) then
      misuse.raise("a place has either timestamp_ms or last")
    end
    if not place.last then return { timestamp_ms = fields.timestamp(place.timestamp_ms) } end
    check_whole("last", place.last, MAX_OFFSET)
    return { last = place.last }
  else
    misuse.raise('a place is an offset, "beginning", "end", { timestamp_ms = t } or { last = n }')
  end
  return place
end

local SUBSCRIPTION_FIELDS = { pattern = "string", start = "any" }

---@param topics any a name, or a table with names or `pattern`, and `start`
---@return kafmoon.WantedTopics
function arguments.subscription(topics)
  if type(topics) == "string" then topics = { topics } end
  misuse.check("the topics", topics, "table")
  local names, settings = {}, {}
  for key, value in pairs(topics) do
    if type(key) == "number" then
      check_topic(value)
      names[value] = true
    else
      settings[key] = value
    end
  end
  misuse.check_fields("subscription field", settings, SUBSCRIPTION_FIELDS)
  if (next(names) == nil) == (settings.pattern == nil) then
    misuse.raise("subscribe takes either topic names or a pattern")
  end
  local valid, problem = pcall(string.find, "", settings.pattern or "")
  if not valid then misuse.raise("the pattern is not a Lua pattern: %s", problem) end
  return {
    named = names,
    pattern = settings.pattern,
    start = settings.start ~= nil and arguments.place(settings.start) or nil,
  }
end

---@param given any one item with a topic, or a list of them
---@param what string
---@return table[]
local function items_of(given, what)
  misuse.check(what, given, "table")
  local list = (getmetatable(given) == Record or given.topic ~= nil) and { given } or given
  if next(list) ~= nil and list[1] == nil then
    misuse.raise("%s must be a list of { topic = ..., partition = ... }", what)
  end
  for _, item in ipairs(list) do
    misuse.check("each of " .. what, item, "table")
    check_topic(item.topic)
    check_whole("a partition", item.partition, MAX_PARTITION)
  end
  return list
end

local ASSIGNED_FIELDS =
  { topic = "string", partition = "number", offset = "any", leader_epoch = "number" }

---@param partitions any
---@return { topic: string, partition: integer, offset: kafmoon.Place? }[]
function arguments.assignment(partitions)
  local copy = {}
  for i, item in ipairs(items_of(partitions, "the partitions")) do
    misuse.check_fields("partition field", item, ASSIGNED_FIELDS)
    local place = item.offset ~= nil and arguments.place(item.offset) or nil
    copy[i] = { topic = item.topic, partition = item.partition, offset = place }
  end
  return copy
end

---@param given any a record or `{ topic, partition, offset }`, or a list of them
---@return kafmoon.Offset[] one for each partition: the highest
function arguments.offsets(given)
  local offsets, places = {}, {}
  for _, item in ipairs(items_of(given, "the offsets")) do
    local offset, is_record = item.offset, getmetatable(item) == Record
    if not is_record then misuse.check_fields("offset field", item, ASSIGNED_FIELDS) end
    check_whole("an offset", offset, MAX_OFFSET)
    if is_record then offset = offset + 1 end
    local key = item.topic .. "/" .. item.partition
    places[key] = places[key] or #offsets + 1
    local rival = offsets[places[key]]
    if not rival or rival.offset < offset then
      offsets[places[key]] = {
        topic = item.topic,
        partition = item.partition,
        offset = offset,
        leader_epoch = item.leader_epoch,
      }
    end
  end
  return offsets
end

---Which partitions a call is about. A missing topic or partition stands for all that are assigned.
---@param topic any a name, or one or more tables with `topic` and `partition`
---@param partition any
---@return { topic: string?, partition: integer? }[]
function arguments.selection(topic, partition)
  if type(topic) == "table" then return items_of(topic, "the partitions") end
  if topic ~= nil or partition ~= nil then check_topic(topic) end
  if partition ~= nil then check_whole("a partition", partition, MAX_PARTITION) end
  return { { topic = topic, partition = partition } }
end

---@param topic any
---@param partition any
---@return kafmoon.TopicPartition
function arguments.partition(topic, partition)
  return items_of({ { topic = topic, partition = partition } }, "the partition")[1]
end

return arguments
