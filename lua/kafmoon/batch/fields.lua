-- Checks the parts of a record that is to be written, for the producer and kafka.batch.encode.
local ffi = require "ffi"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local null = require "kafmoon.null"
local text = require "kafmoon.text"

local type, buffer_ref = type, require("string.buffer").new().ref

---A list of `{ key =, value = }`, which keeps order and repeats, or a map.
---@alias kafmoon.Headers table

---@class kafmoon.PlainRecord: kafmoon.Extras
---@field topic? string
---@field key? string
---@field value? string
---@field headers? kafmoon.Headers
---@field timestamp_ms? number
---@field partition? integer
---@field offset? number
---@field tag? any

local fields = {}

---The fields of a plain record. Those of a consumed one that cannot be written are ignored.
fields.RECORD = {
  topic = "string",
  key = "any",
  value = "any",
  headers = "table",
  timestamp_ms = "number",
  partition = "number",
  offset = "any",
  leader_epoch = "any",
  timestamp_type = "any",
  tag = "any",
}

---@param what string
---@param bytes any
---@return string?
---@return integer length -1 for null
local function measure(what, bytes)
  if type(bytes) == "string" then return bytes, #bytes end
  if bytes ~= nil and bytes ~= null then misuse.check(what, bytes, "string") end
  return nil, -1
end
fields.measure = measure

---A value may also be a string.buffer, which saves making a string of it.
---@param value any
---@return string|ffi.cdata*|nil
---@return integer length -1 for null
function fields.measure_value(value)
  if type(value) == "userdata" then
    local is_buffer, bytes, length = pcall(buffer_ref, value) -- getmetatable would not compile
    if is_buffer then return bytes, length end
  end
  return measure("value", value)
end

---@param what string
---@param value number
---@param max number
function fields.check_whole(what, value, max)
  if value >= 0 and value <= max and value % 1 == 0 then return end
  misuse.raise("%s must be a whole number from 0 to %d, not %s", what, max, text.quote(value))
end

---@param timestamp_ms number
---@return number whole milliseconds, as `ngx.now() * 1000` is not always a whole number
function fields.timestamp(timestamp_ms)
  local whole = math.floor(timestamp_ms + 0.5)
  fields.check_whole("timestamp_ms", whole, 2 ^ 53)
  return whole
end

local encoded = ffi.new("km_headers")

---@param key any
---@param value any
local function add_header(key, value)
  if type(key) ~= "string" then misuse.check("a header's key", key, "string") end
  native.km_headers_add(encoded, key, #key, measure("a header's value", value))
end

local HEADER = { key = "string", value = "any" }
local NOT_A_LIST = "headers must be a map of strings, or a list of { key = ..., value = ... }"

---@param headers kafmoon.Headers
---@return ffi.cdata* headers valid until the next call
function fields.headers(headers)
  native.km_headers_clear(encoded)
  local listed = 0
  for key, value in next, headers do
    if type(key) == "number" then
      -- Counting takes the list in order, whichever order `next` has.
      listed = listed + 1
      local header = headers[listed]
      if type(header) ~= "table" or header.key == nil then misuse.raise(NOT_A_LIST) end
      if header.value == nil then misuse.check_fields("header field", header, HEADER) end
      add_header(header.key, header.value)
    else
      add_header(key, value)
    end
  end
  return encoded
end

return fields
