-- Admin calls work on items: the plain tables that they return, each of which may get an `error`.
local arguments = require "kafmoon.admin.arguments"

local items = {}

---@param list table[]
---@param make fun(item: table, index: integer): any
---@return table
function items.map(list, make)
  local made = {}
  for i, item in ipairs(list) do
    made[i] = make(item, i)
  end
  return made
end

---@param list table[]
---@param field string
---@return table
function items.pluck(list, field)
  return items.map(list, function(item)
    return item[field]
  end)
end

---@param list any[]
---@param keep fun(item: any): any
---@return any[]
function items.filter(list, keep)
  local kept = {}
  for _, item in ipairs(list) do
    if keep(item) then kept[#kept + 1] = item end
  end
  return kept
end

---@param list table[]
---@return table[] those without an error
function items.healthy(list)
  return items.filter(list, function(item)
    return not item.error
  end)
end

---Takes one kind of error off the items that have it, so that another way can be tried.
---@param list table[]
---@param name string
---@return table[] those items
function items.recover(list, name)
  return items.filter(list, function(item)
    local recovers = item.error and item.error.name == name
    if recovers then item.error = nil end
    return recovers
  end)
end

---@param list table[]
---@param ... string fields, the most significant first
---@return table[] list
function items.sort(list, ...)
  local fields = { ... }
  table.sort(list, function(a, b)
    for _, field in ipairs(fields) do
      if a[field] ~= b[field] then return a[field] < b[field] end
    end
    return false
  end)
  return list
end

---What a call returns: the list and its first error, or for one item that item or its error.
---@param list table[]
---@param single? boolean
---@return table?
---@return kafmoon.Error?
function items.results(list, single)
  for _, item in ipairs(list) do
    if item.error then return not single and list or nil, item.error end
  end
  return single and list[1] or list
end

---The same call for one item in place of a list.
---@param call kafmoon.admin.Call
---@param what string
---@return kafmoon.admin.Call
function items.singular(call, what)
  return {
    arguments = 1,
    options = call.options,
    prepare = function(options, name)
      arguments.check("the " .. what, name, "name")
      local work = call.prepare(options, { name })
      return function(operation)
        return items.results(assert(work(operation)), true)
      end
    end,
  }
end

---Lines a response's entries up with the items that they answer.
---@param list table[]
---@param field string
---@param entries table[]
---@param entry_field? string `field` by default
---@return table[]
function items.match(list, field, entries, entry_field)
  local by_key = {}
  for _, entry in ipairs(entries) do
    by_key[entry[entry_field or field] or false] = entry
  end
  return items.map(list, function(item)
    return by_key[item[field]]
  end)
end

---@param item table
---@return string
function items.partition_key(item)
  return item.topic .. "/" .. item.partition
end

---@param list table[]
---@return table<string, table> by `partition_key`
function items.by_partition(list)
  local by_key = {}
  for _, item in ipairs(list) do
    by_key[items.partition_key(item)] = item
  end
  return by_key
end

---Nests partitions under their topics, as requests do.
---@param list table[]
---@param make fun(item: table): any a partition's entry
---@return { name: string, topic: string, partitions: table }[] with the name under both its keys
function items.nest(list, make)
  local topics, by_name = {}, {}
  for _, item in ipairs(list) do
    if not by_name[item.topic] then
      by_name[item.topic] = { name = item.topic, topic = item.topic, partitions = {} }
      topics[#topics + 1] = by_name[item.topic]
    end
    table.insert(by_name[item.topic].partitions, make(item))
  end
  return topics
end

---A response's partitions in one list, each given a `topic` and a `partition`.
---@param topics table[]
---@return table[]
function items.flatten(topics)
  local entries = {}
  for _, topic in ipairs(topics) do
    for _, entry in ipairs(topic.partitions or topic.partition_result) do
      entry.topic = topic.name or topic.topic
      entry.partition = entry.partition_index or entry.partition_id
      entries[#entries + 1] = entry
    end
  end
  return entries
end

---Lines a response's partitions up with the items that they answer.
---@param list table[]
---@param topics table[]
---@return table[]
function items.match_partitions(list, topics)
  local by_key = items.by_partition(items.flatten(topics))
  return items.map(list, function(item)
    return by_key[items.partition_key(item)]
  end)
end

---@param value number
---@return number? value unless it is negative, which is how Kafka says none
function items.known(value)
  return value >= 0 and value or nil
end

return items
