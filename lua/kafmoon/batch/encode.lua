-- kafka.batch.encode: one record batch, as a raw Produce request carries it.
local buffer = require "string.buffer"
local codecs = require "kafmoon.batch.codecs"
local ffi = require "ffi"
local fields = require "kafmoon.batch.fields"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local options = require "kafmoon.options"

---@class kafmoon.EncodeOptions
---@field compression_type? string and its level, as for a producer
---@field producer_id? number
---@field producer_epoch? integer
---@field base_sequence? integer
---@field base_offset? number
---@field transactional? boolean

local OPTIONS = {
  compression_type = "string",
  compression_gzip_level = "number",
  compression_lz4_level = "number",
  compression_zstd_level = "number",
  producer_id = "any", -- a number or an int64_t
  producer_epoch = "number",
  base_sequence = "number",
  base_offset = "any",
  transactional = "boolean",
}

-- Kept between calls, so that one that raises leaks nothing.
local writer = ffi.new("km_writer") --[[@as any]]

---@param given table
---@return integer codec
---@return integer level
local function choose_codec(given)
  local compression = {}
  for name, value in pairs(given) do
    if name:find("^compression") then compression[name] = value end
  end
  return codecs((options.resolve("producer", compression)))
end

---@param record kafmoon.PlainRecord
---@param now_ms number
local function add(record, now_ms)
  misuse.check("a record", record, "table")
  misuse.check_fields("record field", record, fields.RECORD)
  local key, key_length = fields.measure("key", record.key)
  local value, value_length = fields.measure_value(record.value)
  local timestamp = fields.timestamp(record.timestamp_ms or now_ms)
  local headers = record.headers and fields.headers(record.headers)
  if native.km_writer_add(writer, key, key_length, value, value_length, headers, timestamp) < 0 then
    misuse.raise("the records need more memory than there is, or more than 1 GiB")
  end
end

---@param records kafmoon.PlainRecord[]
---@param given? kafmoon.EncodeOptions
---@return string
return function(records, given)
  misuse.check("records", records, "table")
  misuse.check("options", given, "table?")
  given = given or {}
  misuse.check_fields("batch option", given, OPTIONS)
  if #records == 0 then misuse.raise("records must be a list of at least one record") end

  native.km_writer_clear(writer)
  local now_ms = native.km_wall_clock_ms()
  for _, record in ipairs(records) do
    add(record, now_ms)
  end
  assert(native.km_writer_compress(writer, choose_codec(given)) == 0, "not enough memory")
  native.km_writer_stamp(
    writer,
    given.base_offset or 0,
    given.producer_id or -1,
    given.producer_epoch or (given.producer_id and 0 or -1),
    given.base_sequence or (given.producer_id and 0 or -1),
    given.transactional == true
  )
  local bytes = buffer.new()
  native.km_writer_copy(writer, (bytes:reserve(writer.size)))
  bytes:commit(writer.size)
  native.km_writer_clear(writer)
  return bytes:get()
end
