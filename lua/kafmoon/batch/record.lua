-- A record is a view, `{ segment, index }`, that makes Lua values only for the fields read.
local ffi = require "ffi"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local null = require "kafmoon.null"
local text = require "kafmoon.text"

local ffi_string, tonumber = ffi.string, tonumber

local EXACT = 2 ^ 53

---@class kafmoon.Header
---@field key string
---@field value string|kafmoon.Null

---@class kafmoon.Record
---@field topic string
---@field partition integer
---@field offset number
---@field timestamp_ms number
---@field timestamp_type "create"|"log_append"
---@field leader_epoch integer -1 if unknown
---@field key? string
---@field value? string
---@field headers kafmoon.Header[]
---@field package [1] kafmoon.Segment
---@field package [2] integer
local methods = {}

---@type any
local header = ffi.new("km_header")

---The value without a copy. The pointer is valid while the record is held.
---@return ffi.cdata*? pointer nil for a null value
---@return integer length
function methods:value_view()
  local segment = self[1]
  local entry = segment.records[self[2]]
  local length = entry.value_length
  if length < 0 then return nil, 0 end
  return segment.data + entry.value_at, length
end

---The key without a copy. The pointer is valid while the record is held.
---@return ffi.cdata*? pointer nil for a null key
---@return integer length
function methods:key_view()
  local segment = self[1]
  local entry = segment.records[self[2]]
  local length = entry.key_length
  if length < 0 then return nil, 0 end
  return segment.data + entry.key_at, length
end

---@return string|kafmoon.Null
local function header_value()
  return header.value_length < 0 and null or ffi_string(header.value, header.value_length)
end

---The value of the last header with that key: nil if there is none, `kafka.null` if it is null.
---@param key string
---@return string|kafmoon.Null|nil
function methods:header(key)
  if type(key) ~= "string" then misuse.check("a header's key", key, "string") end
  if native.km_headers_find(self[1].native, self[2], key, #key, header) == 0 then return nil end
  local value = header_value() -- no tail call: the record anchors the bytes
  return value
end

---A plain table that shares no memory with the batch.
---@return table
function methods:to_table()
  return {
    topic = self.topic,
    partition = self.partition,
    offset = self.offset,
    timestamp_ms = self.timestamp_ms,
    key = self.key,
    value = self.value,
    headers = self.headers,
  }
end

---@param segment kafmoon.Segment
---@param index integer
---@return kafmoon.Header[]
local function read_headers(segment, index)
  local headers = {}
  for i = 1, native.km_headers_start(segment.native, index, header) do
    native.km_headers_next(header)
    headers[i] = { key = ffi_string(header.key, header.key_length), value = header_value() }
  end
  return headers
end

---The metatable of records.
local Record = {}

-- The name is a constant wherever this is compiled, so the comparisons cost nothing there.
---@param record table
---@param name any
---@return any
function Record.__index(record, name)
  local method = methods[name]
  if method then return method end
  local segment, index = record[1], record[2]
  if name == "value" then
    local entry = segment.records[index]
    local length = entry.value_length
    return length >= 0 and ffi_string(segment.data + entry.value_at, length) or nil
  elseif name == "key" then
    local entry = segment.records[index]
    local length = entry.key_length
    return length >= 0 and ffi_string(segment.data + entry.key_at, length) or nil
  elseif name == "offset" then
    return segment.records[index].offset
  elseif name == "partition" then
    return segment.partition
  elseif name == "topic" then
    return segment.topic
  elseif name == "timestamp_ms" then
    local exact = segment.records[index].timestamp_ms
    local number = tonumber(exact)
    return number < EXACT and number > -EXACT and number or exact
  elseif name == "headers" then
    return read_headers(segment, index)
  elseif name == "leader_epoch" then
    return segment.native.leader_epoch
  elseif name == "timestamp_type" then
    return segment.native.log_append_time and "log_append" or "create"
  end
end

---@param record kafmoon.Record
---@return string
function Record.__tostring(record)
  local place = record.topic and ("%s/%d "):format(text.printable(record.topic), record.partition)
  return ("record %sat offset %d"):format(place or "", record.offset)
end

return Record
