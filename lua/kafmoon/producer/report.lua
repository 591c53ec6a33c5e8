-- Tells callers and callbacks how their records ended.
local Snapshot = require "kafmoon.producer.snapshot"
local errors = require "kafmoon.errors"
local log = require "kafmoon.log"
local runtime = require "kafmoon.runtime"

---Callbacks that a flush must wait for.
---@class kafmoon.Report
---@field engine kafmoon.ProducerEngine
---@field serial number of its batch
---@field snapshot kafmoon.Snapshot

---The `on_delivery` callbacks of a batch that was written.
---@class kafmoon.DeliveryReport: kafmoon.Report
---@field callbacks table<integer, function>
---@field next_index integer
---@field count integer
---@field later kafmoon.DeliveryReport|false

---One handle's failed records in one batch.
---@class kafmoon.FailureReport: kafmoon.Report
---@field session kafmoon.ProducerSession
---@field error kafmoon.Error
---@field indexes integer[]
---@field callbacks table<integer, function>
---@field unheard integer records that no callback has dealt with
---@field running integer callbacks

local report = {}

local NONE = {}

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
---@return boolean heard its caller is there to see the result
local function tell_waiter(note)
  local waiter = note.waiter
  if not waiter then return false end
  local condition, state = waiter.condition, waiter.state
  local heard = state == "sending" or (state == "waiting" and condition.count > condition.departed)
  note.waiter, waiter.pending = nil, waiter.pending - 1
  if waiter.pending == 0 then condition:notify() end
  return heard
end

---Starts the engine's `on_delivery` callbacks, in order.
---@param engine kafmoon.ProducerEngine
local function deliver(engine)
  -- If one waits or raises, this second call goes on with the rest.
  if engine.first_delivery then runtime.callback(deliver, engine) end
  while engine.first_delivery do
    local delivery = engine.first_delivery --[[@as kafmoon.DeliveryReport]]
    local callbacks, snapshot, count = delivery.callbacks, delivery.snapshot, delivery.count
    while delivery.next_index < count do
      local index = delivery.next_index
      local on_delivery = callbacks[index]
      delivery.next_index = index + 1
      if on_delivery then on_delivery(snapshot:record(index)) end
    end
    if engine.first_delivery == delivery then
      engine.first_delivery = delivery.later
      if not delivery.later then engine.last_delivery = false end
      finish(delivery)
    end
  end
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param snapshot kafmoon.Snapshot
local function queue_delivery(engine, batch, snapshot)
  local delivery = {
    engine = engine,
    serial = batch.serial,
    snapshot = snapshot,
    callbacks = engine.callbacks[batch.key],
    next_index = 0,
    count = batch.count,
    later = false,
  }
  if engine.last_delivery then
    engine.last_delivery.later = delivery
  else
    engine.first_delivery = delivery
    runtime.callback(deliver, engine)
  end
  engine.last_delivery, engine.reports[delivery] = delivery, true
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param base_offset number
---@param append_time_ms number
function report.delivered(engine, batch, base_offset, append_time_ms)
  local notes, owners = engine.notes[batch.key], engine.owners[batch.key]
  for index = 0, owners and batch.count - 1 or -1 do
    owners[index].pending = owners[index].pending - 1
  end
  if engine.callbacks[batch.key] then
    queue_delivery(engine, batch, Snapshot.new(engine, batch, base_offset, append_time_ms))
  end
  for index = 0, notes and batch.count - 1 or -1 do
    local note = notes[index]
    if note then
      note.partition = batch.partition.index
      note.offset = base_offset >= 0 and base_offset + index or -1
      if append_time_ms >= 0 then note.timestamp_ms = append_time_ms end
      tell_waiter(note)
    end
  end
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
---@param index integer
local function call_on_delivery(failure, index)
  run_handler(failure, "on_delivery", 1, failure.callbacks[index], failure.snapshot:record(index))
end

---@param failure kafmoon.FailureReport
local function call_on_error(failure)
  run_handler(failure, "on_error", #failure.indexes, function(indexes, err)
    local records = {}
    for i, index in ipairs(indexes) do
      records[i] = failure.snapshot:record(index):to_table()
    end
    failure.session.on_error(records, err)
  end, failure.indexes)
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch
---@param err kafmoon.Error
---@return kafmoon.FailureReport[] failures for the records that no caller waits for
local function sort_by_handle(engine, batch, err)
  local notes, owners = engine.notes[batch.key] or NONE, engine.owners[batch.key]
  local failures, by_session = {}, {}
  for index = 0, batch.count - 1 do
    local note, session = notes[index], engine.owner or (owners and owners[index])
    if session and owners then session.pending = session.pending - 1 end
    if note then
      note.error, note.partition = err, err.partition or note.partition
    end
    if session and not (note and tell_waiter(note)) then
      local failure = by_session[session]
      if not failure then
        failure = { engine = engine, serial = batch.serial, session = session, error = err }
        failure.indexes, failure.callbacks = {}, engine.callbacks[batch.key] or NONE
        failures[#failures + 1], by_session[session] = failure, failure
      end
      table.insert(failure.indexes, index)
    end
  end
  return failures
end

---@param failure kafmoon.FailureReport
local function queue_handlers(failure)
  failure.unheard, failure.running = #failure.indexes, 0
  for _, index in ipairs(failure.indexes) do
    if failure.callbacks[index] then
      failure.running = failure.running + 1
      runtime.callback(call_on_delivery, failure, index)
    end
  end
  if not failure.session.on_error then return end
  failure.running = failure.running + 1
  runtime.callback(call_on_error, failure)
end

---@param engine kafmoon.ProducerEngine
---@param batch kafmoon.ProducerBatch closed
---@param cause kafmoon.Error
function report.failed(engine, batch, cause)
  local err = errors.with(cause, {
    topic = batch.topic.name,
    partition = batch.partition.index >= 0 and batch.partition.index or nil,
    maybe_applied = batch.in_flight or batch.maybe_written,
  })
  local snapshot
  for _, failure in ipairs(sort_by_handle(engine, batch, err)) do
    engine.reports[failure] = true
    queue_handlers(failure)
    if failure.running > 0 then
      snapshot = snapshot or Snapshot.new(engine, batch)
      failure.snapshot = snapshot
    else
      conclude(failure)
    end
  end
end

return report
