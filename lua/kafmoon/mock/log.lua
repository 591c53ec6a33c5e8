-- One partition's record batches. Only their headers are read.
local wire = require "kafmoon.mock.wire"

local HEADER_SIZE = 61

---@class kafmoon.mock.Batch
---@field bytes string
---@field offset number
---@field count integer how many offsets it takes
---@field leader_epoch integer
---@field max_timestamp number

---@class kafmoon.mock.Log
---@field start_offset number
---@field end_offset number
---@field batches kafmoon.mock.Batch[]
local Log = {}
Log.__index = Log

---@return kafmoon.mock.Log
function Log.new()
  return setmetatable({ start_offset = 0, end_offset = 0, batches = {} }, Log)
end

---@class kafmoon.mock.BatchHeader
---@field size integer
---@field codec integer
---@field count integer how many offsets it takes
---@field record_count integer
---@field producer_id number
---@field producer_epoch integer
---@field sequence integer

---@param bytes string
---@param at integer from 0
---@return kafmoon.mock.BatchHeader? header unless no whole batch of format 2 starts there
function Log.header(bytes, at)
  if #bytes - at < HEADER_SIZE or wire.read(bytes, at + 16, 1) ~= 2 then return nil end
  local size, count = wire.read(bytes, at + 8, 4) + 12, wire.read(bytes, at + 23, 4) + 1
  if size < HEADER_SIZE or size > #bytes - at or count < 1 then return nil end
  return {
    size = size,
    codec = wire.read(bytes, at + 22, 1) % 8,
    count = count,
    producer_id = wire.read(bytes, at + 43, 8),
    producer_epoch = wire.read(bytes, at + 51, 2),
    sequence = wire.read(bytes, at + 53, 4),
    record_count = wire.read(bytes, at + 57, 4),
  }
end

---@param bytes string
---@param leader_epoch integer
---@param offset number
---@param count integer
function Log:append_verbatim(bytes, leader_epoch, offset, count)
  self.batches[#self.batches + 1] = {
    bytes = bytes,
    offset = offset,
    count = count,
    leader_epoch = leader_epoch,
    max_timestamp = #bytes >= HEADER_SIZE and wire.read(bytes, 35, 8) or -1,
  }
  self.end_offset = offset + count
end

---Stamps each batch with its offset and the epoch, which its CRC does not cover.
---@param bytes string
---@param leader_epoch integer
---@param offset number
---@return boolean appended false, with nothing added, unless the bytes are whole batches
function Log:append_all(bytes, leader_epoch, offset)
  local headers, at = {}, 0
  repeat
    local header = Log.header(bytes, at)
    if not header then return false end
    headers[#headers + 1], at = header, at + header.size
  until at == #bytes
  at = 0
  for _, header in ipairs(headers) do
    local stamp = wire.bytes(offset, 8)
      .. wire.bytes(header.size - 12, 4)
      .. wire.bytes(leader_epoch, 4)
    local batch = stamp .. bytes:sub(at + #stamp + 1, at + header.size)
    self:append_verbatim(batch, leader_epoch, offset, header.count)
    offset, at = self.end_offset, at + header.size
  end
  return true
end

---The index of the first batch that ends after the offset.
---@param offset number
---@return integer
function Log:find(offset)
  local low, high = 1, #self.batches + 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    local batch = self.batches[middle]
    if batch.offset + batch.count > offset then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end

---Like a broker, it cuts the last batch at the limit.
---@param offset number
---@param limit number bytes
---@param at_least_one boolean the first batch comes whole even if it passes the limit
---@return string
function Log:read(offset, limit, at_least_one)
  local parts = {}
  for i = offset < self.end_offset and self:find(offset) or math.huge, #self.batches do
    local bytes = self.batches[i].bytes
    if #bytes > limit then
      if #parts > 0 then parts[#parts + 1] = bytes:sub(1, limit) end
      if #parts == 0 and at_least_one then parts[1] = bytes end
      break
    end
    parts[#parts + 1], limit = bytes, limit - #bytes
  end
  return table.concat(parts)
end

---@param offset number
function Log:truncate(offset)
  for i = #self.batches, self:find(offset), -1 do
    offset, self.batches[i] = math.min(offset, self.batches[i].offset), nil
  end
  self.end_offset, self.start_offset = offset, math.min(self.start_offset, offset)
end

---The latest epoch with records that is not above the given one, and where the next one starts.
---@param leader_epoch integer
---@return integer leader_epoch
---@return number end_offset
function Log:end_of_epoch(leader_epoch)
  local end_offset = self.end_offset
  for i = #self.batches, 1, -1 do
    local batch = self.batches[i]
    if batch.leader_epoch <= leader_epoch then return batch.leader_epoch, end_offset end
    end_offset = batch.offset
  end
  return leader_epoch, end_offset
end

return Log
