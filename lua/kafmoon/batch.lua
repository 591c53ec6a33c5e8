-- `kafka.batch`: record batches as bytes, for scripts that send Produce and Fetch themselves.
local Reader = require "kafmoon.batch.reader"
local Record = require "kafmoon.batch.record"
local misuse = require "kafmoon.misuse"
local options = require "kafmoon.options"
local new_table = require "table.new"

local batch = {}

batch.encode = require "kafmoon.batch.encode"

---@class kafmoon.DecodedRecords
---@field count integer
---@field next_offset? number where the next Fetch starts; nil if there was no whole batch
---@field [integer] kafmoon.Record
local Decoded = {}
Decoded.__index = Decoded

---@return fun(): kafmoon.Record?
function Decoded:records()
  local index = 0
  return function()
    index = index + 1
    return self[index]
  end
end

local DECODE_OPTIONS = {
  topic = "string",
  partition = "number",
  offset = "number",
  aborted_transactions = "table",
  max_decompressed_bytes = "number",
}

---@param given table
---@return kafmoon.ReaderSource
local function check_source(given)
  misuse.check_fields("decode option", given, DECODE_OPTIONS)
  for _, aborted in ipairs(given.aborted_transactions or {}) do
    if not (type(aborted) == "table" and tonumber(aborted.producer_id)) then
      misuse.raise("each of aborted_transactions must have a producer_id")
    end
    misuse.check("an aborted transaction's first_offset", aborted.first_offset, "number")
  end
  local limit = options.check("consumer", { max_decompressed_bytes = given.max_decompressed_bytes })
  return {
    topic = given.topic,
    partition = given.partition,
    offset = given.offset,
    aborted_transactions = given.aborted_transactions,
    max_decompressed_bytes = limit.max_decompressed_bytes
      or options.by_name.max_decompressed_bytes.default,
  }
end

---Reads the `records` of one partition in a Fetch response.
---@param bytes? string
---@param given? table topic, partition, offset, aborted_transactions, max_decompressed_bytes
---@return kafmoon.DecodedRecords? records a list of views
---@return kafmoon.Error?
function batch.decode(bytes, given)
  misuse.check("the records to decode", bytes, "string?")
  misuse.check("decode options", given, "table?")
  bytes = bytes or ""
  local source = check_source(given or {})
  local reader = Reader.new(bytes, #bytes, nil, source)

  -- Everything is held at once here, so the limit is on the sum.
  local segments, count, size = {}, 0, 0
  local segment, err = reader:next()
  while segment do
    if segment.native.bytes ~= nil then size = size + segment.native.size end
    if size > source.max_decompressed_bytes then
      local problem = "takes the records past max_decompressed_bytes (%d)"
      local offset, limit = segment.records[0].offset, source.max_decompressed_bytes
      return nil, Reader.batch_error("BATCH_TOO_LARGE", source, offset, 0, problem:format(limit))
    end
    segments[#segments + 1], count = segment, count + segment.count
    segment, err = reader:next()
  end
  if err then return nil, err end

  local records, filled = new_table(count, 2), 0
  for _, each in ipairs(segments) do
    for index = 0, each.count - 1 do
      records[filled + index + 1] = setmetatable({ each, index }, Record)
    end
    filled = filled + each.count
  end
  records.count = count
  records.next_offset = reader.end_offset >= 0 and reader.end_offset or nil
  return (setmetatable(records, Decoded))
end

return batch
