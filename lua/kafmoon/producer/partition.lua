-- One partition's unsettled batches, and the rules that keep them in order and written once.
--
-- The broker drops a batch whose sequence it has seen, and refuses one that skips ahead. So:
--   * a batch that may have been written keeps its identity and sequence for good;
--   * when a numbered batch fails, its sequence is never used again under that identity;
--   * after any failure, batches go one at a time until the numbered ones have settled.

local SEQUENCES = 2 ^ 31

-- A broker that does not know a producer accepts any sequence, so a second batch could overtake
-- a first that fails. It knows ours for this long after an acknowledgement.
local PROOF_SECONDS = 60

---@class kafmoon.ProducerPartition
---@field topic kafmoon.ProducerTopic
---@field index integer with the next three, what the protocol's encoder reads
---@field records kafmoon.ProducerPartition itself
---@field chain ffi.cdata*|false of the batch that is being sent
---@field size integer
---@field leader integer
---@field first kafmoon.ProducerBatch|false
---@field last kafmoon.ProducerBatch|false
---@field in_flight integer counts batches that have expired meanwhile, too
---@field node integer where they went
---@field identity kafmoon.Identity|false
---@field sequence integer the next one
---@field gap boolean the broker may expect another sequence than ours
---@field proven_until number
---@field retry_at number
---@field queued_on integer the node whose queue holds it, or -1
---@field last_error kafmoon.Error|false
---@field timer? table ends the backoff
---@field reply? table|false its part of the response that is being read
---@field reply_to? kafmoon.ProduceRequest|false
local Partition = {}
Partition.__index = Partition

---@param topic kafmoon.ProducerTopic
---@param index integer
---@return kafmoon.ProducerPartition
function Partition.new(topic, index)
  local self = setmetatable({
    topic = topic,
    index = index,
    chain = false,
    size = 0,
    leader = -1,
    first = false,
    last = false,
    in_flight = 0,
    node = -1,
    identity = false,
    sequence = 0,
    gap = false,
    proven_until = 0,
    retry_at = 0,
    queued_on = -1,
    last_error = false,
  }, Partition)
  self.records = self
  return self
end

---@param batch kafmoon.ProducerBatch
---@param previous kafmoon.ProducerBatch|false false only if the queue is empty
function Partition:insert(batch, previous)
  if previous then
    batch.next, previous.next = previous.next, batch
  else
    self.first = batch
  end
  if self.last == previous then self.last = batch end
end

---@param batch kafmoon.ProducerBatch
function Partition:remove(batch)
  ---@type kafmoon.ProducerBatch|false
  local previous = false
  if self.first == batch then
    self.first = batch.next
  else
    previous = self.first
    while previous and previous.next ~= batch do
      previous = previous.next
    end
    assert(previous).next = batch.next
  end
  if self.last == batch then self.last = previous end
  batch.next = false
end

---@param now number
---@param window integer the most batches in flight
---@return kafmoon.ProducerBatch|false batch that may be sent now
function Partition:next_batch(now, window)
  local batch, in_flight = self.first, self.in_flight
  if in_flight == 0 then return now >= self.retry_at and batch end
  if in_flight >= window or self.gap or now >= self.proven_until or self.node ~= self.leader then
    return false
  end
  for _ = 1, in_flight do
    if not (batch and batch.in_flight and batch.failures == 0) then return false end
    batch = batch.next
  end
  return batch and not batch.sequence and batch
end

---Whether sequences must begin again before the next batch. One that may have been written is
---first tried as it is, since the broker's answer settles it.
---@return boolean
function Partition:must_restart()
  local first = self.first
  return not self.identity or (self.gap and not (first and first.maybe_written))
end

---Begins again at sequence 0. Nothing may be in flight.
---@param identity kafmoon.Identity one that this partition has never used
---@return kafmoon.ProducerBatch[] stranded may have been written, so they cannot be sent again
function Partition:restart(identity)
  local stranded = {}
  local batch = self.first
  while batch and batch.sequence do
    batch.sequence = false
    if batch.maybe_written then stranded[#stranded + 1] = batch end
    batch = batch.next
  end
  self.identity, self.sequence, self.gap, self.proven_until = identity, 0, false, 0
  return stranded
end

---@param batch kafmoon.ProducerBatch closed
function Partition:number(batch)
  if batch.sequence then return end
  batch.sequence = self.sequence
  self.sequence = (self.sequence + batch.count) % SEQUENCES
end

---Puts the second part of a batch behind the first.
---@param batch kafmoon.ProducerBatch
---@param rest kafmoon.ProducerBatch
function Partition:divide(batch, rest)
  rest.sequence = batch.sequence and (batch.sequence + batch.count) % SEQUENCES
  rest.maybe_written, rest.failures = batch.maybe_written, batch.failures
  self:insert(rest, batch)
end

---@param now number
function Partition:acknowledged(now)
  self.proven_until, self.last_error = now + PROOF_SECONDS, false
end

return Partition
