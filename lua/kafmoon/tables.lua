-- What Lua's table library lacks.
local null = require "kafmoon.null"

local tables = {}

---A deep copy. Tables with a metatable, such as kafka.null, are objects and stay themselves.
---@generic T
---@param value T
---@param levels? integer how many to copy, of a table that may contain itself
---@return T
function tables.copy(value, levels)
  if type(value) ~= "table" or levels == 0 or getmetatable(value) then return value end
  local result = {}
  for key, item in pairs(value) do
    result[key] = tables.copy(item, levels and levels - 1)
  end
  return result
end

---Compares by content what `copy` would copy, and the rest by identity.
---@param a any
---@param b any
---@param levels integer
---@param same_function? fun(a: function, b: function): boolean for two that are not identical
---@return boolean
function tables.equal(a, b, levels, same_function)
  if rawequal(a, b) then return true end
  local kind = type(a)
  if kind ~= type(b) then return false end
  if kind == "function" and same_function then return same_function(a, b) end
  if kind ~= "table" or levels == 0 or getmetatable(a) or getmetatable(b) then return false end
  for key, value in next, b do
    local other = a[key]
    if other ~= value and not tables.equal(other, value, levels - 1, same_function) then
      return false
    end
  end
  for key in next, a do
    if b[key] == nil then return false end
  end
  return true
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
