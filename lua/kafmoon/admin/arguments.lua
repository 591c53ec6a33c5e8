-- Checks the arguments of admin calls.
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"
local tables = require "kafmoon.tables"
local text = require "kafmoon.text"

local is_list = tables.is_list

local arguments = {}

---The name of a check below, or a table keyed by the valid strings.
---@alias kafmoon.admin.Kind string|table<string, any>

---@param low number
---@param high number
---@return fun(value: any): boolean
local function integer(low, high)
  return function(value)
    return type(value) == "number" and value % 1 == 0 and value >= low and value <= high
  end
end

---@param is_element fun(value: any): boolean
---@return fun(value: any): boolean
local function list_of(is_element)
  return function(value)
    if not is_list(value) or #value == 0 then return false end
    for _, element in ipairs(value) do
      if not is_element(element) then return false end
    end
    return true
  end
end

---@param name string
---@return fun(value: any): boolean
local function lua_type(name)
  return function(value)
    return type(value) == name and value ~= null
  end
end

---@param value any
---@return boolean
local function is_name(value)
  return type(value) == "string" and #value > 0 and #value < 2 ^ 15
end

local is_id, is_offset = integer(0, 2 ^ 31 - 1), integer(0, 2 ^ 53)

---@type table<string, { [1]: string, [2]: fun(value: any): boolean }>
local KINDS = {
  name = { "a string of 1 to 32767 bytes", is_name },
  names = { "a list of strings", list_of(is_name) },
  boolean = { "a boolean", lua_type("boolean") },
  table = { "a table", lua_type("table") },
  policy = { "a function", lua_type("function") },
  list = { "a list", is_list },
  id = { "an integer from 0 to 2147483647", is_id },
  count = { "an integer from 1 to 2147483647", integer(1, 2 ^ 31 - 1) },
  factor = { "an integer from 1 to 32767", integer(1, 2 ^ 15 - 1) },
  iterations = { "an integer from 4096 to 16384", integer(4096, 16384) },
  offset = { "an integer from 0 up", is_offset },
  integer = { "an integer", integer(-2 ^ 53, 2 ^ 53) },
  replicas = { "a list of broker ids", list_of(is_id) },
  assignments = { "a list of lists of broker ids", list_of(list_of(is_id)) },
  seconds = {
    "a number of seconds from 0 up",
    function(value)
      return type(value) == "number" and value >= 0
    end,
  },
  offset_or_latest = {
    'an offset or "latest"',
    function(value)
      return value == "latest" or is_offset(value)
    end,
  },
  id_or_default = {
    'a broker id or "default"',
    function(value)
      return value == "default" or is_id(value)
    end,
  },
}

---@param what string
---@param value any
---@param kind kafmoon.admin.Kind
function arguments.check(what, value, kind)
  if type(kind) == "string" then
    if KINDS[kind][2](value) then return end
    misuse.raise("%s must be %s, not %s", what, KINDS[kind][1], text.quote(value))
  elseif kind[value] == nil then
    local names = table.concat(tables.sorted_keys(kind), ", ")
    misuse.raise("%s must be one of %s, not %s", what, names, text.quote(value))
  end
end

---@param what string such as "ACL field"
---@param given table
---@param kinds table<string, kafmoon.admin.Kind>
---@param required? string[]
function arguments.fields(what, given, kinds, required)
  for name, value in pairs(given) do
    if not kinds[name] then misuse.unknown(what, name, kinds) end
    arguments.check(("%s %q"):format(what, name), value, kinds[name])
  end
  for _, name in ipairs(required or {}) do
    if given[name] == nil then misuse.raise("%s %q is required", what, name) end
  end
end

---@param call string
---@param given table?
---@param kinds table<string, kafmoon.admin.Kind>
---@return table
function arguments.options(call, given, kinds)
  if given == nil then return {} end
  arguments.check("the options of " .. call, given, "table")
  arguments.fields(call .. " option", given, kinds)
  return given
end

---@param call string
---@param is_admin boolean
function arguments.check_receiver(call, is_admin)
  if not is_admin then misuse.raise("call it with a colon, as admin:%s(...)", call) end
end

---@param base table
---@param overrides table
---@return table
function arguments.merge(base, overrides)
  local merged = {}
  for _, source in ipairs { base, overrides } do
    for name, value in pairs(source) do
      merged[name] = value
    end
  end
  return merged
end

---@param what string
---@param given any one table with named fields, or a list of them
---@return table[] list
---@return boolean single
function arguments.one_or_list(what, given)
  local single = not is_list(given)
  local list = single and { given } or given
  for i = 1, single and 1 or #list do
    arguments.check(what, list[i], "table")
  end
  return list, single
end

---Brokers refuse or merge an item that is named twice, so no result could be given for each.
---@param what string
---@param seen table<string, true>
---@param key string
function arguments.once(what, seen, key)
  if seen[key] then misuse.raise("%s %s is given twice", what, text.quote(key)) end
  seen[key] = true
end

---Makes an item of each name.
---@param what string such as "topic"
---@param names any
---@param field string
---@return table[]
function arguments.named(what, names, field)
  arguments.check(("the %ss"):format(what), names, "list")
  local items, seen = {}, {}
  for i = 1, #names do
    arguments.check("the " .. what, names[i], "name")
    arguments.once(what, seen, names[i])
    items[i] = { [field] = names[i] }
  end
  return items
end

---@param given any a topic, a partition, or a list of either
---@param extra? table<string, kafmoon.admin.Kind> fields that a partition may have as well
---@return table[] selection copies, where a whole topic has no `partition`
function arguments.partitions(given, extra)
  local kinds = arguments.merge({ topic = "name", partition = "id" }, extra or {})
  local list, selection, seen, in_part = is_list(given) and given or { given or false }, {}, {}, {}
  for i, entry in ipairs(list) do
    if type(entry) == "string" then entry = { topic = entry } end
    if type(entry) ~= "table" then
      misuse.raise(
        "partitions are a topic's name, { topic = name, partition = n }, or a list of those"
      )
    end
    arguments.fields("partition field", entry, kinds, { "topic" })
    if entry.partition then
      arguments.once("partition", seen, entry.topic .. "/" .. entry.partition)
      in_part[entry.topic] = true
    else
      arguments.once("topic", seen, entry.topic)
    end
    selection[i] = arguments.merge(entry, {})
  end
  for topic in pairs(in_part) do
    arguments.once("topic", seen, topic)
  end
  return selection
end

return arguments
