-- Values as short text, and the order in which fields are shown.
local errors = require "kafmoon.errors"
local ffi = require "ffi"
local json = require "kafmoon.display.json"
local null = require "kafmoon.null"
local options = require "kafmoon.options"
local text = require "kafmoon.text"

local cells = {}

-- What says which row this is comes first; other fields follow by name, and bulky ones last.
local FIRST = [[time group_id node_id name topic partition partition_index index id host port state
  type leader leader_id start_offset offset end_offset lag timestamp_ms key value min max]]
local LAST = "client_id member_id headers error_code error_message error last_error"

local ranks = {}
for name, list in pairs { [-1000] = FIRST, [1000] = LAST } do
  for position, field in list:gmatch "()(%S+)" do
    ranks[field] = name + position
  end
end

---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  local rank_a, rank_b = ranks[a] or 0, ranks[b] or 0
  if rank_a ~= rank_b then return rank_a < rank_b end
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "number" then return a < b end
  return tostring(a) < tostring(b)
end

---@param value table
---@return any[]
function cells.keys(value)
  local keys, in_order = {}, true
  for key in next, value do
    keys[#keys + 1] = key
    in_order = in_order and key == #keys
  end
  if not in_order then table.sort(keys, precedes) end
  return keys
end

---@param value table
---@return boolean
function cells.is_list(value)
  local count = 0
  for _ in next, value do
    count = count + 1
    if rawget(value, count) == nil then return false end
  end
  return true
end

---Whether it is a table to look into, rather than an object that describes itself.
---@param value any
---@return boolean
function cells.is_plain(value)
  local metatable = type(value) == "table" and (debug.getmetatable(value) or {})
  return metatable and not metatable.__tostring
end

---@param value string
---@return string
function cells.quote(value)
  return '"' .. text.printable((value:gsub('["\\]', "\\%0"))) .. '"'
end

---@param name any
---@return boolean
local function is_secret(name)
  if type(name) ~= "string" then return false end
  local option = options.by_name[name:gsub("%.", "_")]
  return option and option.secret or name:find "password$" ~= nil or name:find "jaas" ~= nil
end

---@param value any
---@param name any
---@return string
---@return string? colour
local function number_text(value, name)
  if value - value ~= 0 then return tostring(value), "cyan" end
  local kind = type(name) == "string" and name:find "error_code$" and errors.kinds[value]
  if kind then return kind.name, value == 0 and "dim" or "red" end
  if value % 1 == 0 then return json.number(value), "cyan" end
  -- Fractions in a table are mostly latencies, whose further digits are noise.
  return name and math.abs(value) < 100 and ("%.4g"):format(value) or tostring(value), "cyan"
end

---A value that is not a plain table.
---@param value any
---@param name? any of the field that holds it
---@param bare? boolean leaves the quotes off a string that is clear without them
---@return string
---@return string? colour
function cells.scalar(value, name, bare)
  local kind = type(value)
  if kind == "string" then
    if is_secret(name) then return "(hidden)", "dim" end
    if bare and value:find "^[^ ]" and value:find "[^ ]$" then return text.printable(value) end
    return cells.quote(value), "green"
  end
  if kind == "number" then return number_text(value, name) end
  if kind == "boolean" then return tostring(value), "yellow" end
  if kind == "nil" or rawequal(value, null) then return tostring(value), "dim" end
  if kind == "cdata" and ffi.istype("int64_t", value) then return json.number(value), "cyan" end
  if kind == "function" then return "function", "magenta" end
  local _, shown = pcall(tostring, value)
  return text.printable(tostring(shown)), errors.is(value) and "red" or "magenta"
end

---Any value on one line, if it is small and shallow enough.
---@param value any
---@param name any
---@param room number about how many bytes it may take
---@param depth? integer
---@return string?
function cells.inline(value, name, room, depth)
  if not cells.is_plain(value) then return (cells.scalar(value, name)) end
  if next(value) == nil then return "{}" end
  if depth == 2 then return nil end
  local parts, list = {}, cells.is_list(value)
  if list and #value > room then return nil end
  for i, key in ipairs(list and value or cells.keys(value)) do
    local item = key
    if not list then item = rawget(value, key) end
    local part = cells.inline(item, not list and key, room, (depth or 0) + 1)
    if not part then return nil end
    parts[i] = list and part or cells.label(key) .. " = " .. part
    room = room - #parts[i] - 2
    if room < 0 then return nil end
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

---@param key any
---@return string
function cells.label(key)
  if type(key) == "string" and key:find "^[%a_][%w_.-]*$" then return key end
  return "[" .. (cells.is_plain(key) and tostring(key) or cells.scalar(key)) .. "]"
end

return cells
