-- Turns the generated rows into field definitions.
local Source = require "kafmoon.protocol.source"
local ffi = require "ffi"
local null = require "kafmoon.null"
local uuid = require "kafmoon.protocol.uuid"

local schema = {}

---@class kafmoon.Field
---@field name string
---@field type string Kafka's name for it, or "struct"; for an array, the type of its elements
---@field array boolean
---@field min_version number
---@field max_version number math.huge if open
---@field nullable_from number math.huge if never
---@field nullable_to number
---@field never_compact boolean keeps its fixed-size length in flexible versions
---@field tag? integer
---@field default any kafka.null for null; nil for an empty array or a struct of defaults
---@field ignorable boolean a version that lacks the field may drop it
---@field fields? kafmoon.Field[]

---One version of one message.
---@class kafmoon.Message
---@field name string
---@field fields kafmoon.Field[]
---@field version integer
---@field flexible boolean

---Bytes on the wire for the types of fixed size.
schema.SIZES =
  { bool = 1, int8 = 1, int16 = 2, uint16 = 2, int32 = 4, int64 = 8, float64 = 8, uuid = 16 }

local INT64_MAX = ffi.new("int64_t", 2 ^ 62) - 1 + 2 ^ 62
local EMPTY = { bool = false, string = "", bytes = "", records = "", uuid = uuid.ZERO }

---@param range string? "3+", "0-12", "7" or "none"
---@return number low math.huge for none
---@return number high
function schema.versions(range)
  local low, mark, high = (range or "none"):match("^(%d+)([+-]?)(%d*)$")
  if not low then return math.huge, -1 end
  return tonumber(low) or 0, mark == "+" and math.huge or tonumber(high) or tonumber(low) or 0
end

---@param kind string
---@param array boolean
---@param given string?
---@return any
local function default_of(kind, array, given)
  if given == "null" then return null end
  if array or kind == "struct" then return nil end
  if given == nil or given == "" then return EMPTY[kind] == nil and 0 or EMPTY[kind] end
  if kind == "bool" then return given == "true" end
  if given == "9223372036854775807" then return INT64_MAX end
  return kind == "string" and given or assert(tonumber(given))
end

---@param rows table[]
---@return kafmoon.Field[]
function schema.fields(rows)
  local fields = {}
  for i, row in ipairs(rows) do
    local brackets, kind = row[2]:match("^(%[?%]?)(.*)$")
    local field = {
      name = row[1],
      type = kind,
      array = brackets ~= "",
      never_compact = row.flexible == "none",
      tag = row.tag,
      default = default_of(kind, brackets ~= "", row.default),
      ignorable = row.ignorable or false,
      fields = row.fields and schema.fields(row.fields),
    }
    field.min_version, field.max_version = schema.versions(row[3])
    field.nullable_from, field.nullable_to = schema.versions(row.nullable)
    if kind == "records" and row.nullable then field.default = null end
    fields[i] = field
  end
  return fields
end

---@param field kafmoon.Field
---@param version integer
---@return boolean
function schema.is_present(field, version)
  return version >= field.min_version and version <= field.max_version
end

---@param field kafmoon.Field
---@param version integer
---@return boolean
function schema.is_nullable(field, version)
  return version >= field.nullable_from and version <= field.nullable_to
end

---The fields that a version has: those written in order, then the tagged ones by tag.
---@param fields kafmoon.Field[]
---@param version integer
---@return kafmoon.Field[] plain
---@return kafmoon.Field[] tagged
function schema.layout(fields, version)
  local plain, tagged = {}, {}
  for _, field in ipairs(fields) do
    if schema.is_present(field, version) then table.insert(field.tag and tagged or plain, field) end
  end
  table.sort(tagged, function(a, b)
    return a.tag < b.tag
  end)
  return plain, tagged
end

---An array's element, as a field of its own.
---@param field kafmoon.Field
---@return kafmoon.Field
function schema.element(field)
  return setmetatable({
    array = false,
    nullable_from = math.huge,
    default = default_of(field.type, false) or false,
  }, { __index = field }) --[[@as kafmoon.Field]]
end

Source.keep_interpreted(schema)
Source.keep_interpreted { default_of }

return schema
