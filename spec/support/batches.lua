-- Record batches written byte by byte, for the shapes that kafka.batch.encode will not make.
local bit = require "bit"

local batches = { HEADER_SIZE = 61, LOG_APPEND_TIME = 8, TRANSACTIONAL = 16, CONTROL = 32 }

local CRC_TABLE = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do
    crc = bit.bxor(bit.rshift(crc, 1), crc % 2 == 1 and 0x82F63B78 or 0)
  end
  CRC_TABLE[byte] = crc
end

local function crc32c(bytes)
  local crc = -1
  for i = 1, #bytes do
    crc = bit.bxor(bit.rshift(crc, 8), CRC_TABLE[bit.band(bit.bxor(crc, bytes:byte(i)), 255)])
  end
  return bit.bnot(crc)
end

function batches.integer(value, size)
  local bytes = ""
  for _ = 1, size do
    bytes, value = string.char(value % 256) .. bytes, math.floor(value / 256)
  end
  return bytes
end

local function varint(value)
  local bytes, rest = "", value < 0 and -2 * value - 1 or 2 * value
  while rest >= 128 do
    bytes, rest = bytes .. string.char(rest % 128 + 128), math.floor(rest / 128)
  end
  return bytes .. string.char(rest)
end

local function field(bytes)
  return bytes and varint(#bytes) .. bytes or varint(-1)
end

-- Each record may have `key`, `value`, `delta` (of its offset) and `time_delta`.
function batches.payload(records)
  local parts = {}
  for i, record in ipairs(records) do
    local place = varint(record.time_delta or 0) .. varint(record.delta or i - 1)
    parts[i] = field("\0" .. place .. field(record.key) .. field(record.value) .. varint(0))
  end
  return table.concat(parts)
end

-- The list part holds the records. `payload` and `count` stand in for them.
function batches.build(batch)
  local integer, count = batches.integer, batch.count or #batch
  local checked = table.concat {
    integer(batch.attributes or 0, 2),
    integer(batch.last_delta or count - 1, 4),
    integer(batch.timestamp or 1000, 8),
    integer(batch.max_timestamp or 1000, 8),
    integer(batch.producer_id or -1, 8),
    integer(0, 6),
    integer(count, 4),
    batch.payload or batches.payload(batch),
  }
  local body = integer(batch.epoch or 0, 4) .. "\2" .. integer(crc32c(checked), 4) .. checked
  return integer(batch.offset or 0, 8) .. integer(#body, 4) .. body
end

function batches.marker(offset, producer_id, outcome)
  return batches.build {
    offset = offset,
    producer_id = producer_id,
    attributes = batches.TRANSACTIONAL + batches.CONTROL,
    { key = "\0\0\0" .. (outcome == "abort" and "\0" or "\1"), value = ("\0"):rep(6) },
  }
end

-- One message as Kafka 0.10 stored it.
function batches.format_one(offset)
  local integer = batches.integer
  local message = integer(0, 4)
    .. "\1\0"
    .. integer(1000, 8)
    .. integer(-1, 4)
    .. integer(3, 4)
    .. "old"
  return integer(offset, 8) .. integer(#message, 4) .. message
end

function batches.flip_byte(bytes, at)
  return bytes:sub(1, at - 1) .. string.char(bit.bxor(bytes:byte(at), 0x55)) .. bytes:sub(at + 1)
end

return batches
