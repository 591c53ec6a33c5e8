-- One assigned partition: its offsets, and the queue of what was fetched but not yet handed out.
--
--   committed <= done <= position <= fetch_offset
local errors = require "kafmoon.errors"

---Where to read: an offset, "beginning", "end", { timestamp_ms = t } or { last = n }.
---@alias kafmoon.Place number|string|table

---Part of one Fetch reply, not yet decoded.
---@class kafmoon.Chunk
---@field reader kafmoon.Reader
---@field reply kafmoon.Reply
---@field partition kafmoon.Partition
---@field next? table

---Decoded records `first` to `last - 1` of a segment.
---@class kafmoon.Slice
---@field partition kafmoon.Partition
---@field version integer the partition's, when it was cut
---@field segment kafmoon.Segment
---@field first integer
---@field last integer
---@field offset number the position before it
---@field epoch integer
---@field end_offset number the position after it
---@field end_epoch integer
---@field next? table

---@class kafmoon.Partition
---@field topic string
---@field partition integer
---@field key string
---@field version integer rises whenever records that were handed out stop counting
---@field target? kafmoon.Place|"committed" what the position will be found from
---@field fallback? kafmoon.Place the target if nothing is committed
---@field position? number the next offset to hand out
---@field position_epoch integer the leader epoch of what came before it; likewise below
---@field fetch_offset? number
---@field fetch_epoch integer
---@field done? number the script has finished with everything before it
---@field done_epoch integer
---@field unread? table<table, true> the starts of batches that were polled but never iterated
---@field committed? number
---@field claimed? number `done` when it last went into a commit or transaction
---@field end_offset? number where `stop_at_end` stops
---@field head? table a chunk, a slice or `{ error = err }`
---@field tail? table
---@field queued boolean it is in the assignment's ready queue
---@field paused boolean for either of the next two reasons
---@field paused_by_script boolean
---@field unsubscribed boolean it only waits to be revoked
---@field halted boolean nothing more is fetched until the queue has been read
---@field resting? boolean it is backing off
---@field revoked boolean
---@field unverified boolean the log may have been truncated under the fetch offset
---@field leader integer
---@field leader_epoch integer
---@field topic_id? string
---@field deleted? boolean a commit might land on the next topic of this name
---@field replica? integer a follower to fetch from
---@field replica_until? number
---@field node? kafmoon.FetchNode
---@field lookup? table the offset request under way
---@field failures integer
---@field failing_since? number
---@field timer? table
local Partition = {}
Partition.__index = Partition

---@param topic string
---@param index integer
---@return string
function Partition.key_of(topic, index)
  return topic .. "/" .. index
end

---@param topic string
---@param index integer
---@return kafmoon.Partition
function Partition.new(topic, index)
  return setmetatable({
    topic = topic,
    partition = index,
    key = Partition.key_of(topic, index),
    version = 0,
    position_epoch = -1,
    fetch_epoch = -1,
    done_epoch = -1,
    leader = -1,
    leader_epoch = -1,
    failures = 0,
    queued = false,
    paused = false,
    paused_by_script = false,
    unsubscribed = false,
    halted = false,
    revoked = false,
    unverified = false,
  }, Partition)
end

---@param item table
function Partition:push(item)
  if self.tail then
    self.tail.next = item
  else
    self.head = item
  end
  self.tail = item
end

---@param item table
function Partition:push_front(item)
  item.next = self.head
  self.head, self.tail = item, self.tail or item
end

function Partition:pop()
  local item = self.head --[[@as table]]
  self.head, item.next = item.next, nil
  if not self.head then self.tail = nil end
  if item.reply then item.reply:release(item) end
end

---Forgets what was fetched ahead, so that it is fetched again.
function Partition:drop_fetched()
  while self.head do
    self:pop()
  end
  self.fetch_offset, self.fetch_epoch, self.halted = self.position, self.position_epoch, false
end

---Starts afresh at an offset, or without one.
---@param offset? number
---@param epoch integer
function Partition:place(offset, epoch)
  self.version = self.version + 1
  self.position, self.position_epoch = offset, epoch
  self.done, self.done_epoch, self.claimed, self.unread = offset, epoch, offset, nil
  self.target, self.lookup, self.unverified = nil, nil, false
  self:drop_fetched()
end

---How far a commit may go.
---@return number? offset
---@return integer epoch
function Partition:committable()
  local offset, epoch = self.done, self.done_epoch
  for start in pairs(self.unread or {}) do
    if start.offset < offset then
      offset, epoch = start.offset, start.epoch
    end
  end
  return offset, epoch
end

---@return kafmoon.Error
function Partition:taken_away()
  local message = " was taken away while its records were in use; its next owner gets them again"
  local fields = { topic = self.topic, partition = self.partition }
  return errors.new("PARTITIONS_LOST", self.key .. message, fields)
end

return Partition
