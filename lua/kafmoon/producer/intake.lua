-- The way of one record into the accumulator. `put` is all that most records see of Lua.
local Topics = require "kafmoon.producer.topics"
local bit = require "bit"
local errors = require "kafmoon.errors"
local fields = require "kafmoon.batch.fields"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local notes = require "kafmoon.producer.notes"
local partitioner = require "kafmoon.producer.partitioner"
local runtime = require "kafmoon.runtime"

local append, append_plain = native.km_topic_append, native.km_topic_append_plain
local band, type = bit.band, type
local measure, measure_value = fields.measure, fields.measure_value
local ANY, DUE, TURN = native.KM_ANY_PARTITION, native.KM_APPEND_DUE, native.KM_APPEND_TURN
local FULL, TOO_LARGE = native.KM_APPEND_FULL, native.KM_APPEND_TOO_LARGE
local NO_MEMORY, NO_TOPIC, REFUSED = native.KM_APPEND_NO_MEMORY, -100, -101

local intake = {}

---What may come with a key and a value.
---@class kafmoon.Extras
---@field headers? kafmoon.Headers
---@field partition? integer
---@field timestamp_ms? number
---@field on_delivery? fun(record: kafmoon.SentRecord, err: kafmoon.Error?)
---@field tag? any comes back with the record, in `on_error` and `on_delivery`

local NO_EXTRAS = {}
intake.NO_EXTRAS = NO_EXTRAS

---@param session kafmoon.ProducerSession
---@param topic kafmoon.ProducerTopic
---@param key any
---@param value any
---@param extras kafmoon.Extras
---@return integer status
---@return kafmoon.Error?
local function append_any(session, topic, key, value, extras)
  local key_bytes, key_length = measure("key", key)
  local value_bytes, value_length = measure_value(value)
  local partition, timestamp, headers = extras.partition, extras.timestamp_ms, extras.headers
  if partition then
    fields.check_whole("partition", partition, 2 ^ 31 - 1)
  elseif session.partitioner and topic.count > 0 then
    local err
    partition, err = partitioner.ask(session.partitioner, key_bytes, topic)
    if err then return REFUSED, err end
  end
  local status = append(
    topic.native,
    key_bytes,
    key_length,
    value_bytes,
    value_length,
    headers and fields.headers(headers),
    partition or ANY,
    timestamp and fields.timestamp(timestamp) or -1
  )
  return status
end

---Tries once.
---@param session kafmoon.ProducerSession
---@param topic kafmoon.ProducerTopic
---@param key any
---@param value any
---@param extras kafmoon.Extras
---@param note? kafmoon.Note
---@return integer status negative if the record was not accepted
---@return kafmoon.Error?
local function put(session, topic, key, value, extras, note)
  local status, err
  local plain = extras == NO_EXTRAS and not session.partitioner
  if plain and type(key) == "string" and type(value) == "string" then
    status = append_plain(topic.native, key, #key, value, #value)
  else
    status, err = append_any(session, topic, key, value, extras)
  end
  if status < 0 then return status, err end

  local engine = topic.engine
  local accumulator = engine.accumulator
  if not plain then
    local partition, on_delivery = extras.partition, extras.on_delivery
    if partition and partition >= topic.count then note = note or {} end
    if note and partition then note.partition = partition end
    if on_delivery then notes.attach(engine.callbacks, accumulator, on_delivery) end
    if extras.tag ~= nil then notes.attach(engine.tags, accumulator, extras.tag) end
  end
  if note then
    note.timestamp_ms = accumulator.last_timestamp
    notes.attach(engine.notes, accumulator, note)
  end
  if not engine.owner then
    session.pending = session.pending + 1
    notes.attach(engine.owners, accumulator, session)
  end
  return status
end
intake.put = put

-- A script that runs far ahead of its brokers gains nothing, since records move only while it is in
-- a call of ours, and it fills memory that no cache holds. So it pauses briefly for each request's
-- worth beyond what can be in flight.
local REQUESTS_AHEAD, PAUSE_SECONDS = 6, 0.02

---@param engine kafmoon.ProducerEngine
---@return boolean
local function far_ahead(engine)
  local requests = REQUESTS_AHEAD * math.max(engine.sender.node_count, 1)
  return not engine.closed
    and engine.accumulator.memory > requests * engine.options.max_request_size
end

---@param engine kafmoon.ProducerEngine
local function take_turn(engine)
  local memory = engine.accumulator.memory
  local grown = memory >= engine.paused_at + engine.options.max_request_size
  if not (grown and engine.paces and far_ahead(engine)) then
    engine.paused_at = math.min(engine.paused_at, memory)
    return runtime.breathe()
  end
  engine.paused_at = memory
  engine:hurry()
  local deadline = runtime.now() + PAUSE_SECONDS
  repeat
  until not (engine.progress:wait(deadline) and runtime.now() < deadline and far_ahead(engine))
end

---Does what the accumulator asked for when it accepted a record.
---@param engine kafmoon.ProducerEngine
---@param status integer
function intake.attend(engine, status)
  if band(status, DUE) ~= 0 then
    engine:hurry()
  else
    engine:start_lingering()
  end
  if band(status, TURN) ~= 0 then take_turn(engine) end
end

---@param session kafmoon.ProducerSession
---@param name string
---@return kafmoon.ProducerTopic?
---@return kafmoon.Error?
local function open_topic(session, name)
  local engine, err = session:open_engine()
  if not engine then return nil, err end
  err = engine.transactions and engine.transactions:refusal()
  local topics = engine.topics
  if not err and not topics.by_name[name] then
    err = Topics.check_name(name)
    if not err then topics:add(name) end
  end
  if err then return nil, err end
  session:set_open(true)
  return topics.by_name[name]
end

---@param engine kafmoon.ProducerEngine
---@param name string
---@param key any
---@param value any
---@return kafmoon.Error
local function too_large(engine, name, key, value)
  local size = math.max(select(2, measure("key", key)), 0)
    + math.max(select(2, measure_value(value)), 0)
  local options = engine.options
  local message = "a record for %s with %d bytes of key and value does not fit, with its headers "
    .. "and framing, in max_request_size (%d) and buffer_memory (%d)"
  message = message:format(name, size, options.max_request_size, options.buffer_memory)
  return errors.new("MESSAGE_TOO_LARGE", message, { topic = name })
end

---@param engine kafmoon.ProducerEngine
---@param name string
---@param deadline number
---@return kafmoon.Error? err unless it is worth trying again
local function await_room(engine, name, deadline)
  engine:hurry()
  local may_wait = not runtime.cannot_wait()
  if may_wait and runtime.now() < deadline then
    if engine.progress:wait(deadline) then return nil end
  else
    runtime.breathe() -- a loop that never waits must still let the buffer drain
  end
  local stage, cause = engine:obstacle()
  local message = "buffer_memory (%d bytes) is full%s, while %s"
  local why = may_wait and "" or " and this context cannot wait"
  message = message:format(engine.options.buffer_memory, why, stage)
  return errors.new("BUFFER_FULL", message, { cause = cause, topic = name })
end

---Does whatever it takes: starts the engine, adds the topic, waits for room.
---@param session kafmoon.ProducerSession
---@param name string
---@param key any
---@param value any
---@param extras kafmoon.Extras
---@param note? kafmoon.Note
---@param deadline number for room, if that is sooner than max_block_ms
---@return integer? status
---@return kafmoon.Error?
function intake.insist(session, name, key, value, extras, note, deadline)
  misuse.check("topic", name, "string")
  deadline = math.min(deadline, runtime.now() + session.options.max_block_ms / 1000)
  local status, err = NO_TOPIC, nil
  while status < 0 and not err do
    local topic
    topic, err = runtime.shield(open_topic, session, name)
    if topic then
      status, err = put(session, topic, key, value, extras, note)
    end
    if err or status >= 0 then break end
    if status == FULL then err = await_room(topic.engine, name, deadline) end
    if status == TOO_LARGE then err = too_large(topic.engine, name, key, value) end
    if status == NO_MEMORY then
      err = errors.new("SYSTEM_ERROR", "not enough memory for a record")
    end
  end
  if not err then return status end
  local engine = session:own_engine()
  return nil, engine and engine.transactions and engine.transactions:call_failed(err) or err
end

return intake
