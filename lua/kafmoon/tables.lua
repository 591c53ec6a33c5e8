-- What Lua's table library lacks.
local null = require "kafmoon.null"

local tables = {}

---A deep copy. Tables with a metatable, such as kafka.null, are objects and stay themselves.
---@generic T
---@param value T
---@return T
function tables.copy(value)
  if type(value) ~= "table" or getmetatable(value) then return value end
  local result = {}
  for key, item in pairs(value) do
    result[key] = tables.copy(item)
  end
  return result
end

---@generic K
---@param map table<K, any>
---@return K[]
function tables.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@param value any
---@return boolean
function tables.is_list(value)
  if type(value) ~= "table" or value == null then return false end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
    if value[count] == nil then return false end
  end
  return true
end

return tables
