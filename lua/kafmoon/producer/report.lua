-- Tells callers and callbacks how their records ended.
local buffer = require "string.buffer"
local errors = require "kafmoon.errors"
local log = require "kafmoon.log"
local native = require "kafmoon.native"
local memory_of = require("kafmoon.producer.notes").memory_of
local runtime = require "kafmoon.runtime"

---Callbacks that a flush must wait for.
---@class kafmoon.Report
---@field engine kafmoon.ProducerEngine
---@field serial number of its batch

---One handle's failed records in one batch.
---@class kafmoon.FailureReport: kafmoon.Report
---@field session kafmoon.ProducerSession
---@field error kafmoon.Error
---@field indexes integer[]
---@field followed kafmoon.Note[] those with on_delivery
---@field unheard integer records that no callback has dealt with
---@field running integer callbacks

local report = {}

---The threads that are inside a callback about a failure.
---@type table<any, true>
local handlers = setmetatable({}, { __mode = "k" })

---@return boolean
function report.inside_handler()
  return handlers[coroutine.running() or handlers] == true
end

---@param done kafmoon.Report
local function finish(done)
  done.engine.reports[done] = nil
  done.engine:progressed()
end

---@param note kafmoon.Note
---@return boolean heard
local function tell_waiter(note)
  local waiter = note.waiter
  if not waiter then return false end
  note.waiter = nil
  local heard = note.error and waiter.state ~= "gone"
  if heard and waiter.state == "waiting" then 
    heard = waiter.condition.count > waiter.condition.departed
  end
  waiter.pending = waiter.pending - 1
  if waiter.pending == 0 then waiter.condition:notify() end
  return heard == true
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param base_offset number
---@param append_time_ms number
function report.delivered(engine, batch, base_offset, append_time_ms)
  local notes, owners = engine.notes[batch.id], engine.owners[batch.id]
  for index = 0, owners and batch.count - 1 or -1 do
    owners[index].pending = owners[index].pending - 1
  end
  if not notes then return end
  local called, held = false, 0
  for index = 0, batch.count - 1 do
    local note = notes[index]
    if note then
      note.partition, note.offset = batch.index, base_offset >= 0 and base_offset + index or -1
      if append_time_ms >= 0 then note.timestamp_ms = append_time_ms end
      local on_delivery = note.on_delivery
      if on_delivery then
        note.on_delivery, called = nil, true
        held = held + memory_of(note)
        runtime.callback(on_delivery, note)
      else
        tell_waiter(note)
      end
    end
  end
  if not called then return end
  engine.accumulator.noted = engine.accumulator.noted - held
  -- Callbacks start in order, so this one runs once all of those have started.
  local pending = { engine = engine, serial = batch.serial }
  engine.reports[pending] = true
  runtime.callback(finish, pending)
end

---@param failure kafmoon.FailureReport
local function conclude(failure)
  if failure.unheard > 0 then
    failure.session:lose(failure.unheard, failure.error, failure.serial)
  end
  finish(failure)
end

---@param failure kafmoon.FailureReport
---@param name string
---@param covers integer how many records it deals with, if it returns
---@param callback function
---@param subject any
local function run_handler(failure, name, covers, callback, subject)
  local thread = coroutine.running() or handlers
  local nested = handlers[thread]
  handlers[thread] = true
  local ok, problem = pcall(callback, subject, failure.error)
  handlers[thread] = nested
  if ok then
    failure.unheard = failure.unheard - covers
    failure.session.handled = failure.session.handled + 1
  else
    log.write("error", ("%s raised: %s"):format(name, tostring(problem)))
  end
  failure.running = failure.running - 1
  if failure.running == 0 then conclude(failure) end
end

---@param failure kafmoon.FailureReport
---@param note kafmoon.Note
local function call_on_delivery(failure, note)
  local on_delivery = assert(note.on_delivery)
  note.on_delivery = nil
  run_handler(failure, "on_delivery", 1, on_delivery, note)
end

---A failed batch's bytes, which are decoded only when a callback is about to see them.
---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@return fun(index: integer): kafmoon.PlainRecord
local function keep_records(engine, batch)
  local tags, notes = engine.tags[batch.id] or {}, engine.notes[batch.id] or {}
  local writer, bytes = batch.native.writer, buffer.new()
  -- One that is in flight has its header, which the socket may still be reading.
  if not batch.in_flight then native.km_writer_stamp(writer, 0, -1, -1, -1, false) end
  native.km_writer_copy(writer, (bytes:reserve(writer.size)))
  bytes:commit(writer.size)
  local decoded
  return function(index)
    local limit = { max_decompressed_bytes = 2 ^ 29 }
    decoded = decoded or assert(require("kafmoon.batch").decode(bytes:tostring(), limit))
    local record = decoded[index + 1]:to_table()
    record.topic, record.offset, record.tag = batch.topic.name, nil, tags[index]
    record.partition = batch.index >= 0 and batch.index or notes[index] and notes[index].partition
    return record
  end
end

---@param failure kafmoon.FailureReport
---@param record_at fun(index: integer): kafmoon.PlainRecord
local function call_on_error(failure, record_at)
  run_handler(failure, "on_error", #failure.indexes, function(indexes, err)
    local records = {}
    for i, index in ipairs(indexes) do
      records[i] = record_at(index)
    end
    failure.session.on_error(records, err)
  end, failure.indexes)
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param err kafmoon.Error
---@return kafmoon.FailureReport[] failures for the records that no caller waits for
local function sort_by_handle(engine, batch, err)
  local notes, owners = engine.notes[batch.id] or {}, engine.owners[batch.id]
  local failures, by_session = {}, {}
  for index = 0, batch.count - 1 do
    local note, session = notes[index], engine.owner or (owners and owners[index])
    if session and owners then session.pending = session.pending - 1 end
    if note then
      note.error, note.partition = err, batch.index >= 0 and batch.index or note.partition
    end
    if session and not (note and tell_waiter(note)) then
      local failure = by_session[session]
      if not failure then
        failure = { engine = engine, serial = batch.serial, session = session, error = err }
        failure.indexes, failure.followed = {}, {}
        failures[#failures + 1], by_session[session] = failure, failure
      end
      table.insert(failure.indexes, index)
      if note and note.on_delivery then
        table.insert(failure.followed, note)
        engine.accumulator.noted = engine.accumulator.noted - memory_of(note)
      end
    end
  end
  return failures
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch closed
---@param cause kafmoon.Error
---@return kafmoon.Error err as the records got it
function report.failed(engine, batch, cause)
  local err = errors.with(cause, {
    topic = batch.topic.name,
    partition = batch.index >= 0 and batch.index or nil,
    maybe_applied = batch.in_flight or batch.maybe_written,
  })
  local record_at
  for _, failure in ipairs(sort_by_handle(engine, batch, err)) do
    local on_error = failure.session.on_error
    failure.unheard, failure.running = #failure.indexes, #failure.followed + (on_error and 1 or 0)
    engine.reports[failure] = true
    for _, note in ipairs(failure.followed) do
      note.error = nil
      runtime.callback(call_on_delivery, failure, note)
    end
    if on_error then
      record_at = record_at or keep_records(engine, batch)
      runtime.callback(call_on_error, failure, record_at)
    end
    if failure.running == 0 then conclude(failure) end
  end
  return err
end

return report
