-- The records of a batch that has ended, as callbacks see them. The bytes are decoded only if a
-- callback asks for what is in them.
local ffi = require "ffi"
local native = require "kafmoon.native"

---@class kafmoon.Snapshot
---@field chunks string[]
---@field topic string
---@field partition integer negative if its records never had one
---@field base_offset? number nil if it failed; -1 if the broker does not say
---@field append_time_ms number -1 unless the broker set the timestamps
---@field tags? table<integer, any>
---@field notes? table<integer, kafmoon.Note>
---@field decoded? kafmoon.DecodedRecords
local Snapshot = {}
Snapshot.__index = Snapshot

local LARGEST_BATCH = { max_decompressed_bytes = 2 ^ 29 }

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch closed
---@param base_offset? number
---@param append_time_ms? number
---@return kafmoon.Snapshot
function Snapshot.new(engine, batch, base_offset, append_time_ms)
  local writer = batch.native.writer
  -- One that was sent has its header, and may still be on its way to the socket.
  if not (base_offset or batch.in_flight) then
    native.km_writer_stamp(writer, 0, -1, -1, -1, false)
  end
  -- In pieces, as LuaJIT maps fresh pages for each large string.
  local chunks, chunk = {}, writer.chain
  while chunk ~= nil do
    chunks[#chunks + 1], chunk = ffi.string(chunk.data, chunk.length), chunk.next
  end
  return setmetatable({
    chunks = chunks,
    topic = batch.topic.name,
    partition = batch.partition.index,
    base_offset = base_offset,
    append_time_ms = append_time_ms or -1,
    tags = engine.tags[batch.key],
    notes = engine.notes[batch.key],
  }, Snapshot)
end

---What `on_delivery` gets. It reads like a consumed record.
---@class kafmoon.SentRecord: kafmoon.PlainRecord
---@field [1] kafmoon.Snapshot
---@field [2] integer
local methods = {}

---@param record kafmoon.SentRecord
---@return kafmoon.Record
local function decoded(record)
  local snapshot = record[1]
  snapshot.decoded = snapshot.decoded
    or assert(require("kafmoon.batch").decode(table.concat(snapshot.chunks), LARGEST_BATCH))
  return snapshot.decoded[record[2] + 1]
end

---@param key string
---@return string|kafmoon.Null|nil
function methods:header(key)
  return decoded(self):header(key)
end

---@return kafmoon.PlainRecord
function methods:to_table()
  local plain = decoded(self):to_table()
  plain.topic, plain.partition, plain.offset = self.topic, self.partition, self.offset
  plain.timestamp_ms, plain.tag = self.timestamp_ms, self.tag
  return plain
end

local IN_THE_BYTES = { key = true, value = true, headers = true, timestamp_ms = true }
local SentRecord = {}

---@param record kafmoon.SentRecord
---@param name any
---@return any
function SentRecord.__index(record, name)
  local snapshot, index = record[1], record[2]
  if name == "topic" then
    return snapshot.topic
  elseif name == "offset" then
    local base = snapshot.base_offset
    return base and (base >= 0 and base + index or -1)
  elseif name == "partition" then
    if snapshot.partition >= 0 then return snapshot.partition end
    local note = snapshot.notes and snapshot.notes[index]
    return note and note.partition
  elseif name == "tag" then
    return snapshot.tags and snapshot.tags[index]
  elseif name == "timestamp_ms" and snapshot.append_time_ms >= 0 then
    return snapshot.append_time_ms
  elseif IN_THE_BYTES[name] then
    return decoded(record)[name]
  end
  return methods[name]
end

---@param record kafmoon.SentRecord
---@return string
function SentRecord.__tostring(record)
  if not record.offset then return ("undelivered record for %s"):format(record.topic) end
  return ("record %s/%d at offset %d"):format(record.topic, record.partition, record.offset)
end

---@param index integer from 0
---@return kafmoon.SentRecord
function Snapshot:record(index)
  return (setmetatable({ self, index }, SentRecord))
end

return Snapshot
