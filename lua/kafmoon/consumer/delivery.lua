-- Hands out fetched records a batch at a time, and knows which of them the script has finished.
--
-- One batch is open at a time. When the script asks for more, whatever it did not finish of that
-- one, the record in hand included, goes back to the front of its partitions' queues.
local runtime = require "kafmoon.runtime"

---@class kafmoon.Handout
---@field slices kafmoon.Slice[]
---@field count integer
---@field streaming boolean it feeds `records()`, where each record is finished on its own
---@field cursor? kafmoon.Cursor the latest loop over it
---@field cut? boolean its loop must end after the record in hand
---@field starts? table[] what it added to its partitions' `unread`

---@class kafmoon.Delivery
---@field engine kafmoon.ConsumerEngine
---@field assignment kafmoon.Assignment
---@field open? kafmoon.Handout
---@field holds integer nothing is handed out while there are any
---@field stopping boolean
---@field began_at? number when it opened its first batch
---@field seen_at number when the script last asked for a record
---@field tick integer of the coarse clock, when the network last ran
---@field returned table a condition, notified when the open batch is closed
local Delivery = {}
Delivery.__index = Delivery

-- A batch takes no more segments once it has this much, so it is read from the cache.
local STREAMING_BYTES, POLL_BYTES = 64 * 1024, 512 * 1024

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Delivery
function Delivery.new(engine)
  return setmetatable({
    engine = engine,
    assignment = engine.assignment,
    holds = 0,
    stopping = false,
    seen_at = runtime.now(),
    tick = 0,
    returned = runtime.condition(),
  }, Delivery)
end

---The position before a slice's record number `index`.
---@param slice kafmoon.Slice
---@param index integer
---@return number offset
---@return integer epoch
local function position_at(slice, index)
  if index >= slice.last then return slice.end_offset, slice.end_epoch end
  if index <= slice.first then return slice.offset, slice.epoch end
  return slice.segment.records[index - 1].offset + 1, slice.end_epoch
end

---Splits off a slice's records from `index` on, and returns them to the partition's queue.
---@param assignment kafmoon.Assignment
---@param slice kafmoon.Slice
---@param index integer
local function put_back(assignment, slice, index)
  local partition, offset, epoch = slice.partition, position_at(slice, index)
  partition:push_front {
    partition = partition,
    version = slice.version,
    segment = slice.segment,
    first = index,
    last = slice.last,
    offset = offset,
    epoch = epoch,
    end_offset = slice.end_offset,
    end_epoch = slice.end_epoch,
  }
  partition.position, partition.position_epoch = offset, epoch
  assignment:note_position(partition)
  assignment:mark_ready(partition)
end

---Replaces the front of the chunk at the head of the queue with a slice, or an error.
---@param partition kafmoon.Partition
local function decode(partition)
  local reader = partition.head.reader
  local segment, err = reader:next()
  if err then
    partition:drop_fetched()
    partition:push { error = err }
    partition.halted = true
    return
  end
  if not segment or reader.state.read == reader.state.length then partition:pop() end
  if not segment then return end
  partition:push_front {
    partition = partition,
    version = partition.version,
    segment = segment,
    first = 0,
    last = segment.count,
    offset = partition.position,
    epoch = partition.position_epoch,
    end_offset = math.max(reader.state.next_offset, partition.position),
    end_epoch = segment.native.leader_epoch,
  }
end

---Deals with the error at the head of the queue. Returns it unless a reset puts it right.
---@param partition kafmoon.Partition
---@return kafmoon.Error?
function Delivery:take_error(partition)
  local engine, err = self.engine, partition.head.error
  if err.name == "OFFSET_OUT_OF_RANGE" and engine.positions:reset(partition) then
    local message = "offset %d of %s is outside its log; going on from the %s one"
    engine:log("warn", message:format(err.offset, partition.key, engine.options.auto_offset_reset))
    return nil
  end
  partition:drop_fetched()
  self.assignment:rest(partition, engine.error_interval)
  return err
end

---Opens a batch, taking from the partitions in turn. Returns nothing if no record is ready.
---@param streaming boolean
---@return kafmoon.Handout?
---@return kafmoon.Error?
function Delivery:take(streaming)
  local assignment, slices, count, bytes = self.assignment, {}, 0, 0
  local most_records = streaming and math.huge or self.engine.options.max_poll_records
  local most_bytes = streaming and STREAMING_BYTES or POLL_BYTES
  while count < most_records and bytes < most_bytes do
    local partition = assignment:first_ready()
    if not partition then break end
    local item = partition.head --[[@as table]]
    if item.reader then
      decode(partition)
    elseif item.error then
      if count > 0 then break end
      local err = self:take_error(partition)
      if err then return nil, err end
    else
      partition:pop()
      partition.position, partition.position_epoch = item.end_offset, item.end_epoch
      if item.last - item.first > most_records - count then
        local last = item.first + most_records - count
        put_back(assignment, item, last)
        item.last, item.end_offset = last, partition.position
      end
      assignment:note_position(partition)
      assignment:end_turn()
      count, bytes = count + item.last - item.first, bytes + item.segment.native.size
      if count > 0 then
        slices[#slices + 1] = item
      else -- only markers, aborted records or gaps
        if partition.claimed == partition.done then partition.claimed = item.end_offset end
        assignment:finish(partition, item.end_offset, item.end_epoch)
        bytes = 0
      end
    end
  end
  if count == 0 then return nil end
  self.began_at = self.began_at or runtime.now()
  self.open = { slices = slices, count = count, streaming = streaming }
  return self.open
end

---Counts as finished what the open batch's loop has passed.
---@param in_hand boolean the record in hand too
function Delivery:advance(in_hand)
  local open = self.open
  local cursor = open and open.cursor
  if not (open and cursor) then return end
  for number = 1, math.min(cursor.number, #open.slices) do
    local slice = open.slices[number]
    local index = number < cursor.number and slice.last or cursor.index
    if number == cursor.number and cursor.holding and not in_hand then index = index - 1 end
    if slice.version == slice.partition.version then
      self.assignment:finish(slice.partition, position_at(slice, index))
    end
  end
end

---Brings `done` up to date for an automatic commit. A script may still be acting on a batch from
---`poll` after its loop, so that is finished only by asking for the next.
function Delivery:count_finished()
  if self.open and self.open.streaming then self:advance(false) end
end

---The next offset that the script will see.
---@param partition kafmoon.Partition
---@return number?
function Delivery:position(partition)
  local cursor = self.open and self.open.cursor
  if not cursor then return partition.position end
  for number = math.max(cursor.number, 1), #self.open.slices do
    local slice = self.open.slices[number]
    if slice.partition == partition and slice.version == partition.version then
      return (position_at(slice, number == cursor.number and cursor.index or slice.first))
    end
  end
  return partition.position
end

---A batch that was never iterated stays the script's to read later. No commit passes it until then.
---@param handout kafmoon.Handout
function Delivery:set_aside(handout)
  if not self.engine.options.group_id then return end
  handout.starts = {}
  for i, slice in ipairs(handout.slices) do
    local partition = slice.partition
    handout.starts[i] = { offset = slice.offset, epoch = slice.epoch }
    if slice.version == partition.version then
      partition.unread = partition.unread or {}
      partition.unread[handout.starts[i]] = true
    end
  end
end

---Notes that a batch that was set aside has now been iterated to its end.
---@param handout kafmoon.Handout
function Delivery:finish_aside(handout)
  for i, start in ipairs(handout.starts or {}) do
    local slice = handout.slices[i]
    local partition = slice.partition
    if slice.version == partition.version then
      partition.unread[start], self.assignment.uncommitted[partition] = nil, true
      self.assignment:finish(partition, slice.end_offset, slice.end_epoch)
    end
  end
  handout.starts = nil
end

---Closes the open batch, because the script has come back for more.
function Delivery:retire()
  local open = self.open
  if not open then return end
  local cursor = open.cursor
  if cursor or open.cut or open.streaming then
    self:advance(false)
    for number = #open.slices, math.max(cursor and cursor.number or 1, 1), -1 do
      local slice = open.slices[number]
      local partition, index, records = slice.partition, slice.first, slice.segment.records
      if slice.version == partition.version and partition.done < slice.end_offset then
        if cursor and number == cursor.number then index = math.max(cursor.index - 1, index) end
        while index < slice.last and records[index].offset < partition.done do
          index = index + 1
        end
        put_back(self.assignment, slice, index)
      end
    end
  else
    self:set_aside(open)
  end
  self:disturb()
  self.open = nil
  self.returned:notify()
end

---Makes the loop over the open batch look around before its next record.
function Delivery:disturb()
  local cursor = self.open and self.open.cursor
  if cursor then
    cursor.limit, cursor.disturbed = 0, true
  end
end

---Ends the loop over the open batch after the record in hand.
function Delivery:cut()
  if self.open then self.open.cut = true end
  self:disturb()
end

function Delivery:stop()
  self.stopping = true
  self:cut()
  self.engine.changed:notify()
end

function Delivery:hold()
  self.holds = self.holds + 1
end

function Delivery:release()
  self.holds = self.holds - 1
  self.engine.changed:notify()
end

---Cuts the open batch, and waits for the script to come back from it.
---@param deadline number
function Delivery:await_return(deadline)
  self:cut()
  while self.open and not self.engine.closed do
    if not self.returned:wait(deadline) then return end
  end
end

---@param partition kafmoon.Partition
---@return boolean
function Delivery:is_open(partition)
  for _, slice in ipairs(self.open and self.open.slices or {}) do
    if slice.partition == partition then return true end
  end
  return false
end

---An error if the open batch has records of a partition that was taken away meanwhile.
---@return kafmoon.Error?
function Delivery:orphaned()
  for _, slice in ipairs(self.open and self.open.slices or {}) do
    if slice.partition.revoked then return slice.partition:taken_away() end
  end
end

return Delivery
