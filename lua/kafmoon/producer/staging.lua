-- Moves records that were accepted before their partition was known into partitions, in order.
local errors = require "kafmoon.errors"
local ffi = require "ffi"
local native = require "kafmoon.native"
local notes = require "kafmoon.producer.notes"
local partitioner = require "kafmoon.producer.partitioner"

local ANY, STAGED = native.KM_ANY_PARTITION, native.KM_STAGED

-- A partition that the topic lacks may just have been added. The first answer that comes may
-- have been asked for before the record was sent; the second was not.
local ANSWERS_TO_GIVE_UP = 2

local staging = {}

---@param topic kafmoon.ProducerTopic
---@param record any km_new_record
---@param note? kafmoon.Note
---@param owner kafmoon.ProducerSession
---@return integer partition
---@return kafmoon.Error? err
local function choose(topic, record, note, owner)
  local partition, err = note and note.partition, nil
  if not partition and owner.partitioner then
    local key = record.key_length >= 0 and ffi.string(record.key, record.key_length) or nil
    partition, err = partitioner.ask(owner.partitioner, key, topic)
  end
  if partition and partition >= topic.count then err = topic:missing_partition(partition) end
  return err and STAGED or partition or ANY, err
end

---@param topic kafmoon.ProducerTopic
---@param batch kafmoon.ProducerBatch
local function distribute(topic, batch)
  local engine = topic.engine
  local accumulator, count = engine.accumulator, native.km_batch_close(batch.native)
  local replay = ffi.new("km_replay") --[[@as any]]
  local no_memory = errors.new("SYSTEM_ERROR", "not enough memory to move records to partitions")
  if native.km_batch_replay(batch.native, replay) < 0 then return engine:fail(batch, no_memory) end

  local record, own_notes, owners = replay.record, engine.notes[batch.key], engine.owners[batch.key]
  for index = 0, count - 1 do
    native.km_replay_next(replay)
    local note, owner = own_notes and own_notes[index], owners and owners[index]
    local partition, err = choose(topic, record, note, owner or engine.owner)
    if native.km_topic_move(topic.native, record, partition) < 0 then
      -- The whole batch is reported, although the records that have moved will be written.
      native.km_buffer_release(replay.buffer)
      batch.maybe_written = index > 0
      return engine:fail(batch, no_memory)
    end
    for _, book in ipairs(engine.books) do
      notes.move(book, batch, index, accumulator)
    end
    if err then
      engine:take_batches(batch)
      engine:fail(topic.staged.last --[[@as kafmoon.ProducerBatch]], err)
    end
  end
  native.km_buffer_release(replay.buffer)
  engine:take_batches(batch)
  engine:discard(batch)
end

---Called with each answer about a topic that has partitions.
---@param topic kafmoon.ProducerTopic
---@param resized boolean
function staging.place(topic, resized)
  local staged = topic.staged
  if not staged.first then return end
  native.km_batch_close(staged.last.native)
  local batch = staged.first
  while batch do
    local following = batch.next
    batch.failures = batch.failures + 1
    if resized or batch.failures >= ANSWERS_TO_GIVE_UP then distribute(topic, batch) end
    batch = following
  end
end

return staging
