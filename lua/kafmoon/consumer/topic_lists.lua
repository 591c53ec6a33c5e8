-- Flat lists of partitions, and the lists by topic that requests carry.
local topic_lists = {}

---@alias kafmoon.TopicPartition { topic: string, partition: integer }

---@param item kafmoon.TopicPartition
---@return integer
local function index_of(item)
  return item.partition
end

---`{ { [name_field] = topic, [list_field] = { convert(item), ... } }, ... }`
---@param items kafmoon.TopicPartition[]
---@param name_field string
---@param list_field string
---@param convert? fun(item: any): any the partition's index by default
---@return table[]
function topic_lists.nest(items, name_field, list_field, convert)
  local topics, lists = {}, {}
  for _, item in ipairs(items) do
    local list = lists[item.topic]
    if not list then
      list = {}
      lists[item.topic] = list
      topics[#topics + 1] = { [name_field] = item.topic, [list_field] = list }
    end
    list[#list + 1] = (convert or index_of)(item)
  end
  return topics
end

---@param topics { topic: string, partitions: integer[] }[]
---@return kafmoon.TopicPartition[]
function topic_lists.flatten(topics)
  local items = {}
  for _, topic in ipairs(topics) do
    for _, index in ipairs(topic.partitions) do
      items[#items + 1] = { topic = topic.topic, partition = index }
    end
  end
  return items
end

---@param a kafmoon.TopicPartition
---@param b kafmoon.TopicPartition
---@return boolean
function topic_lists.precedes(a, b)
  if a.topic ~= b.topic then return a.topic < b.topic end
  return a.partition < b.partition
end

---A sorted copy with nothing but the names, fit to give to a script.
---@param items kafmoon.TopicPartition[]
---@return kafmoon.TopicPartition[]
function topic_lists.plain(items)
  local copy = {}
  for i, item in ipairs(items) do
    copy[i] = { topic = item.topic, partition = item.partition }
  end
  table.sort(copy, topic_lists.precedes)
  return copy
end

return topic_lists
