-- Turns the `records` of one partition in a Fetch reply into segments, which records are views of.
local collector = require "kafmoon.batch.collector"
local errors = require "kafmoon.errors"
local ffi = require "ffi"
local native = require "kafmoon.native"

---@class kafmoon.Segment
---@field native any the km_segment, freed when this table is collected
---@field records any its index
---@field data any its bytes
---@field count integer
---@field topic? string
---@field partition? integer
---@field anchor? string the input, where that is a Lua string

---@class kafmoon.ReaderSource
---@field topic? string
---@field partition? integer
---@field offset? number earlier records are left out
---@field until_offset? number
---@field aborted_transactions? { producer_id: number, first_offset: number }[]
---@field max_decompressed_bytes integer

---@class kafmoon.Reader
---@field state any the km_reader
---@field source kafmoon.ReaderSource
---@field aborted? ffi.cdata* anchors what the state points to
---@field anchor? string
---@field last_epoch integer of the last whole batch
---@field end_offset number follows the last whole batch; -1 if there is none
---@field damaged boolean reading will fail after that batch
local Reader = {}
Reader.__index = Reader

local new_state, new_aborted = ffi.typeof("km_reader"), ffi.typeof("km_aborted_transaction[?]")
---@type any, any
local extent, produced = ffi.new("km_extent"), ffi.new("km_segment *[1]")

---@param input string|ffi.cdata*
---@param length integer
---@param buffer? ffi.cdata* holds a pointer's bytes; keep a reference while the reader is in use
---@param source kafmoon.ReaderSource
---@return kafmoon.Reader
function Reader.new(input, length, buffer, source)
  ---@type any, any
  local state, aborted = new_state(), nil
  state.input, state.length, state.buffer = input, length, buffer
  state.max_decompressed_bytes = source.max_decompressed_bytes
  state.from_offset, state.until_offset = source.offset or -1, source.until_offset or math.huge
  local transactions = source.aborted_transactions
  if transactions and transactions[1] then
    aborted = new_aborted(#transactions)
    for i, transaction in ipairs(transactions) do
      aborted[i - 1].producer_id = transaction.producer_id
      aborted[i - 1].first_offset = transaction.first_offset
    end
    state.aborted, state.aborted_count = aborted, #transactions
  end
  native.km_reader_start(state, extent)
  return setmetatable({
    state = state,
    source = source,
    aborted = aborted,
    anchor = not buffer and input or nil,
    last_epoch = extent.leader_epoch,
    end_offset = extent.next_offset,
    damaged = extent.damaged,
  }, Reader)
end

---An error about the batch at an offset.
---@param kind string
---@param source { topic: string?, partition: integer? }
---@param offset number
---@param next_offset number
---@param problem string
---@return kafmoon.Error
function Reader.batch_error(kind, source, offset, next_offset, problem)
  local topic, partition = source.topic, source.partition
  local place = topic and (" of topic %s, partition %d"):format(topic, partition or -1) or ""
  local message = ("the record batch at offset %d%s %s"):format(offset, place, problem)
  local fields = { topic = topic, partition = partition, offset = offset }
  fields.next_offset = math.max(next_offset, offset + 1)
  return errors.new(kind, message, fields)
end

---@param status integer
---@return kafmoon.Error
function Reader:failure(status)
  local state, kind, problem = self.state, "SYSTEM_ERROR", "does not fit in memory"
  if status == native.KM_READ_TOO_LARGE then
    kind = "BATCH_TOO_LARGE"
    problem = ("expands past max_decompressed_bytes (%d)"):format(state.max_decompressed_bytes)
  elseif status ~= native.KM_READ_NO_MEMORY then
    kind = status == native.KM_READ_CORRUPT and "CORRUPT_BATCH" or "UNSUPPORTED_FORMAT"
    problem = ffi.string(state.problem)
  end
  local offset = math.max(state.failed_offset, state.from_offset, 0)
  if state.from_offset >= 0 then offset = math.max(offset, state.next_offset) end
  return Reader.batch_error(kind, self.source, offset, state.failed_next_offset, problem)
end

---The next segment, which may hold no records; nil at the end; or nil and an error.
---@return kafmoon.Segment?
---@return kafmoon.Error?
function Reader:next()
  local status = native.km_reader_next(self.state, produced)
  if status == native.KM_READ_END then return nil end
  if status ~= native.KM_READ_OK then return nil, self:failure(status) end
  local pointer = produced[0]
  local segment = {
    native = pointer,
    records = pointer.records + 0,
    data = pointer.data,
    count = pointer.count,
    topic = self.source.topic,
    partition = self.source.partition,
    anchor = self.anchor,
  }
  collector.watch(segment)
  return segment
end

return Reader
