-- Text that is equal only for option values that do the same. An nginx handler makes its tables
-- and closures anew for each request, so their addresses will not do.
local tables = require "kafmoon.tables"

local fingerprint = {}

local WEAK_KEYS = { __mode = "k" }

---Every table and function seen so far, and the first of each kind.
---@type table<any, string>, table<any, string>
local seen, originals = setmetatable({}, WEAK_KEYS), setmetatable({}, WEAK_KEYS)
local last_serial = 0

---The same code over the same variables or values. Another tenant's closure differs in those.
---@param a function
---@param b function
---@return boolean
local function same_closure(a, b)
  local in_lua, code = pcall(string.dump, a)
  if not in_lua or code ~= select(2, pcall(string.dump, b)) then return false end
  for i = 1, debug.getinfo(a, "u").nups do
    local shared = debug.upvalueid(a, i) == debug.upvalueid(b, i)
    local ours, theirs = select(2, debug.getupvalue(a, i)), select(2, debug.getupvalue(b, i))
    if not (shared or rawequal(ours, theirs)) then return false end
  end
  return getfenv(a) == getfenv(b)
end

---@param value table|function
---@return string
local function name_of(value)
  for original, name in pairs(originals) do
    if tables.equal(value, original, 1, same_closure) then return name end
  end
  last_serial = last_serial + 1
  originals[value] = "#" .. last_serial
  return originals[value]
end

---Two values match only for as long as somebody holds the first of them.
---@param value any
---@return string
function fingerprint.of(value)
  local kind = type(value)
  if kind == "string" then return #value .. ":" .. value end
  if kind ~= "table" and kind ~= "function" then return tostring(value) end
  seen[value] = seen[value] or name_of(value)
  return seen[value]
end

return fingerprint
