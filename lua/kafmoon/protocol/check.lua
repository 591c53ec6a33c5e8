-- Checks a user's request against its API, and finds the versions that can carry it.
local ffi = require "ffi"
local is_list = require("kafmoon.tables").is_list
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"
local text = require "kafmoon.text"
local uuid = require "kafmoon.protocol.uuid"

local check = {}

local MAX_STRING = 32767
local INTEGER_RANGES = {
  int8 = { -2 ^ 7, 2 ^ 7, "-128 to 127" },
  int16 = { -2 ^ 15, 2 ^ 15, "-32768 to 32767" },
  uint16 = { 0, 2 ^ 16, "0 to 65535" },
  int32 = { -2 ^ 31, 2 ^ 31, "-2147483648 to 2147483647" },
  int64 = { -2 ^ 63, 2 ^ 63, "-2^63 to 2^63 - 1" },
}
local LUA_TYPES = { bool = "boolean", float64 = "number", struct = "table" }

---@class kafmoon.VersionRange
---@field low number
---@field high number
---@field low_field? string the field that raised `low`
---@field high_field? string

---@class kafmoon.RequestWalk
---@field api kafmoon.Api
---@field path (string|integer)[] to the value in hand
---@field all kafmoon.VersionRange the versions that carry every field given
---@field needed kafmoon.VersionRange those that carry the fields that may not be dropped

---@type table<kafmoon.Field[], table<string, kafmoon.Field>>
local fields_by_name = setmetatable({}, {
  __index = function(known, fields)
    known[fields] = {}
    for _, field in ipairs(fields) do
      known[fields][field.name] = field
    end
    return known[fields]
  end,
})

---@param walk kafmoon.RequestWalk
---@param depth integer
---@return string
local function place(walk, depth)
  local path = ""
  for i = 1, depth do
    local step = walk.path[i]
    path = path .. (type(step) == "number" and "[" .. step .. "]" or "." .. step)
  end
  return walk.api.name .. (depth == 0 and " request" or " field " .. path:sub(2))
end

---@param range kafmoon.VersionRange
---@param low number
---@param high number
---@param name string
local function narrow(range, low, high, name)
  if low > range.low then
    range.low, range.low_field = low, name
  end
  if high < range.high then
    range.high, range.high_field = high, name
  end
end

---What the value should have been, or nothing if it is right.
---@param kind string
---@param value any
---@return string?
local function expectation(kind, value)
  local range = INTEGER_RANGES[kind]
  if range then
    if type(value) == "number" then
      if value % 1 == 0 and value >= range[1] and value < range[2] then return nil end
    elseif kind == "int64" and ffi.istype("int64_t", value) then
      return nil
    end
    return "an integer from " .. range[3]
  end
  if kind == "uuid" then return not uuid.is_valid(value) and "a uuid of 22 characters" or nil end
  local lua_type = LUA_TYPES[kind] or "string"
  if type(value) ~= lua_type or rawequal(value, null) then return "a " .. lua_type end
  if kind == "string" and #value > MAX_STRING then return "a string of at most 32767 bytes" end
end

---@param walk kafmoon.RequestWalk
---@param depth integer
---@param expected string
---@param value any
local function reject(walk, depth, expected, value)
  local shown = type(value) == "string" and #value > 100 and #value .. " bytes" or text.quote(value)
  misuse.raise("%s must be %s, not %s", place(walk, depth), expected, shown)
end

local check_field

---@param walk kafmoon.RequestWalk
---@param depth integer
---@param kind string
---@param fields kafmoon.Field[]?
---@param value any
local function check_value(walk, depth, kind, fields, value)
  local expected = expectation(kind, value)
  if expected then reject(walk, depth, expected, value) end
  if not fields then return end
  local by_name = fields_by_name[fields]
  for name, given in pairs(value) do
    if not by_name[name] then
      local suggestion = misuse.suggest(name, by_name)
      misuse.raise("%s has no field %s%s", place(walk, depth), text.quote(name), suggestion)
    end
    walk.path[depth + 1] = name
    check_field(walk, depth + 1, by_name[name], given)
  end
end

---@param walk kafmoon.RequestWalk
---@param depth integer
---@param field kafmoon.Field
---@param value any
function check_field(walk, depth, field, value)
  if rawequal(value, null) and field.nullable_from < math.huge then
    local name = "a null " .. field.name
    narrow(walk.all, field.nullable_from, field.nullable_to, name)
    if not rawequal(field.default, null) then
      narrow(walk.needed, field.nullable_from, field.nullable_to, name)
    end
  elseif field.array then
    if not is_list(value) then reject(walk, depth, "a list", value) end
    for i = 1, #value do
      walk.path[depth + 1] = i
      check_value(walk, depth + 1, field.type, field.fields, value[i])
    end
  else
    check_value(walk, depth, field.type, field.fields, value)
  end
  narrow(walk.all, field.min_version, field.max_version, field.name)
  local is_default = value == field.default or (field.array and not field.default and #value == 0)
  if not field.ignorable and not is_default then
    narrow(walk.needed, field.min_version, field.max_version, field.name)
  end
end

---The range ends at the highest stable version, unless a field needs an unstable one.
---@param api kafmoon.Api
---@param body table
---@param lenient? boolean ignorable fields may be dropped, and unstable versions count
---@return integer low
---@return integer high
function check.version_range(api, body, lenient)
  local all = { low = api.min_version, high = api.max_unstable_version }
  local needed = { low = all.low, high = all.high }
  check_value({ api = api, path = {}, all = all, needed = needed }, 0, "struct", api.request, body)
  local range = not lenient and all.low <= all.high and all or needed
  if range.low > range.high then
    misuse.raise(
      "no version of %s fits: %s needs v%d or later, and %s needs v%d or earlier",
      api.name,
      range.low_field or "kafmoon",
      range.low,
      range.high_field,
      range.high
    )
  end
  if lenient then return range.low, range.high end
  return range.low, math.min(range.high, math.max(api.max_version, range.low))
end

return check
