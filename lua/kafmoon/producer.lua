-- The producer, as scripts see it.
local Session = require "kafmoon.producer.session"
local configure = require "kafmoon.producer.configure"
local errors = require "kafmoon.errors"
local fields = require "kafmoon.batch.fields"
local intake = require "kafmoon.producer.intake"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"

local put, NO_EXTRAS = intake.put, intake.NO_EXTRAS

---@class kafmoon.Producer
---@field session kafmoon.ProducerSession
---@field anchor? any tells the runtime when this handle is dropped
---@field watched? integer the count of forks when the anchor was made
local Producer = {}
Producer.__index = Producer

---@class kafmoon.SendSyncOptions: kafmoon.Extras
---@field timeout? number

---@class kafmoon.Acknowledgement
---@field topic string
---@field partition integer
---@field offset number -1 if the broker does not say, as with `acks = 0`
---@field timestamp_ms number
---@field error? kafmoon.Error in place of the offset, among the results of send_batch

---@param more table<string, string>
---@return table<string, string>
local function extras_and(more)
  more.headers, more.partition, more.timestamp_ms = "table", "number", "number"
  return more
end
local SEND_OPTIONS = extras_and { on_delivery = "function", tag = "any" }
local SEND_SYNC_OPTIONS = extras_and { timeout = "number" }

---@param client any
---@param options table?
---@return kafmoon.Producer
function Producer.new(client, options)
  local session = Session.new(client, configure(options, client.settings))
  return setmetatable({ session = session }, Producer)
end

function Producer:__tostring()
  local session = self.session
  local id = session.options.transactional_id
  return ("kafmoon producer%s%s"):format(
    id and " " .. id or "",
    session.closing and " (closed)" or ""
  )
end

for name, method in pairs(require "kafmoon.producer.transactional") do
  Producer[name] = method
end

local WEAK = { __mode = "v" }

---@param box kafmoon.ProducerSession[]
local function dropped(box)
  if box[1] then box[1]:start_closing(math.huge) end
end

---Sees that an engine of its own delivers and closes once this handle is garbage.
function Producer:watch()
  local engine = self.session.engine
  if not (engine and engine.owner) or self.watched == engine.forks then return end
  -- The session's callbacks may refer to the handle, so only the engine may keep it alive.
  self.anchor = runtime.on_collect(dropped, setmetatable({ self.session }, WEAK))
  self.watched = engine.forks
end

---@param self kafmoon.Producer
---@param name string
---@param key any
---@param value any
---@param extras kafmoon.Extras
---@param note? kafmoon.Note
---@param deadline number
---@return integer? status
---@return kafmoon.Error?
local function accept(self, name, key, value, extras, note, deadline)
  local session = self.session
  if not session then
    misuse.raise("call a producer's methods with a colon, as in producer:send()")
  end
  local topic = session.topics[name]
  if topic then
    local status, err = put(session, topic, key, value, extras, note)
    if status >= 0 then return status end
    if err and not topic.engine.transactions then return nil, err end
  end
  local status, err = intake.insist(session, name, key, value, extras, note, deadline)
  self:watch()
  return status, err
end

---Recursive, because a loop here would keep the caller's own loop from being compiled.
---@param options table
---@param valid table<string, string>
---@param name any
---@param value any
---@return boolean
local function all_valid(options, valid, name, value)
  if name == nil then return true end
  local expected = valid[name]
  if expected ~= type(value) and expected ~= "any" then return false end
  return all_valid(options, valid, next(options, name))
end

---@param options any
---@param valid table<string, string>
local function check_options(options, valid)
  if type(options) == "table" and all_valid(options, valid, next(options)) then return end
  misuse.check("options", options, "table")
  misuse.check_fields("send option", options, valid)
end

---Buffers a record. It waits only while the buffer is full.
---@param topic string
---@param key string?
---@param value string|string.buffer|nil
---@param options? kafmoon.Extras
---@return true?
---@return kafmoon.Error? err the record was not accepted, and no callback will hear of it
function Producer:send(topic, key, value, options)
  if options ~= nil then check_options(options, SEND_OPTIONS) end
  local status, err = accept(self, topic, key, value, options or NO_EXTRAS, nil, math.huge)
  if status == 0 then return true end
  if not status then return nil, err end
  intake.attend(self.session.engine, status)
  return true
end

---@param engine kafmoon.ProducerEngine
---@param waiter kafmoon.SendWaiter
---@param deadline number
---@return kafmoon.Error? err if some records have not ended
local function await(engine, waiter, deadline)
  if waiter.pending == 0 then return nil end
  engine:hurry()
  waiter.state = "waiting"
  local _, err = waiter.condition:wait(deadline)
  waiter.state = "gone"
  if waiter.pending == 0 then return nil end
  if err.name ~= "WAIT_TIMED_OUT" then return errors.with(err, { maybe_applied = true }) end
  local stage, cause = engine:obstacle()
  local message = "no acknowledgement in time while %s; the record is still on its way, and may "
    .. "yet be written"
  return errors.new(
    "WAIT_TIMED_OUT",
    message:format(stage),
    { cause = cause, maybe_applied = true }
  )
end

local MOST_SPARE = 1024
---@type kafmoon.SendWaiter[]
local spare_waiters = {}

---Sends a record without lingering, and waits for its acknowledgement.
---@param topic string
---@param key string?
---@param value string|string.buffer|nil
---@param options? kafmoon.SendSyncOptions
---@return kafmoon.Acknowledgement?
---@return kafmoon.Error? err `maybe_applied` says whether the record may be, or become, written
function Producer:send_sync(topic, key, value, options)
  local deadline = math.huge
  if options ~= nil then
    check_options(options, SEND_SYNC_OPTIONS)
    deadline = runtime.deadline(options.timeout, math.huge)
  end
  local err = runtime.cannot_wait()
  if err then return nil, err end
  local waiter = table.remove(spare_waiters)
    or { condition = runtime.condition(), pending = 0, state = "" }
  waiter.pending, waiter.state = 1, "sending"
  local note = { topic = topic, waiter = waiter, partition = nil, offset = nil, timestamp_ms = nil }
  local status
  status, err = accept(self, topic, key, value, options or NO_EXTRAS, note, deadline)
  if not status then return nil, err end
  err = await(self.session.engine, waiter, deadline) or note.error
  if waiter.pending == 0 and #spare_waiters < MOST_SPARE then
    spare_waiters[#spare_waiters + 1] = waiter
  end
  if err then return nil, err end
  return note --[[@as kafmoon.Acknowledgement]]
end

---Raises before any of them is sent.
---@param records kafmoon.PlainRecord[]
local function check_records(records)
  misuse.check("records", records, "table")
  if #records == 0 and next(records) ~= nil then misuse.raise("records must be a list") end
  for i = 1, #records do
    local record = records[i]
    misuse.check("a record", record, "table")
    if record[1] ~= nil and getmetatable(record) then
      misuse.raise("send_batch takes plain tables; use record:to_table()")
    end
    misuse.check_fields("record field", record, fields.RECORD)
    misuse.check("a record's topic", record.topic, "string")
    fields.measure("key", record.key)
    fields.measure_value(record.value)
    if record.partition then fields.check_whole("partition", record.partition, 2 ^ 31 - 1) end
    if record.timestamp_ms then fields.timestamp(record.timestamp_ms) end
    if record.headers then fields.headers(record.headers) end
  end
end

---Sends records in order, and waits for them all.
---@param records kafmoon.PlainRecord[]
---@param timeout? number|{ timeout: number? }
---@return kafmoon.Acknowledgement[]? results one for each record; nil if this context cannot wait
---@return kafmoon.Error? err of the first that failed
function Producer:send_batch(records, timeout)
  if type(timeout) == "table" then
    check_options(timeout, { timeout = "number" })
    timeout = timeout.timeout
  end
  local deadline, first_error = runtime.deadline(timeout, math.huge), runtime.cannot_wait()
  check_records(records)
  if first_error then return nil, first_error end

  local waiter = { condition = runtime.condition(), pending = 0, state = "sending" }
  local results, room_deadline = {}, deadline
  for i = 1, #records do
    local record = records[i]
    local note = { topic = record.topic, waiter = waiter }
    local status, err =
      accept(self, record.topic, record.key, record.value, record, note, room_deadline)
    results[i] = status and note or { topic = record.topic, error = err }
    if status then waiter.pending = waiter.pending + 1 end
    if status and status > 0 then intake.attend(self.session.engine, status) end
    if err and err.name == "BUFFER_FULL" then room_deadline = 0 end -- one wait is enough
  end

  local late = await(self.session.engine, waiter, deadline)
  for i, result in ipairs(results) do
    if result.waiter then results[i] = { topic = result.topic, error = late } end
    first_error = first_error or results[i].error
  end
  return results, first_error
end

---Waits for the records sent before the call.
---@param timeout? number by default, `delivery_timeout_ms` alone bounds it
---@return true?
---@return kafmoon.Error? err the wait ended, or a record failed and no callback dealt with it
function Producer:flush(timeout)
  return self.session:flush(runtime.deadline(timeout, math.huge))
end

---Flushes, and fails what is left when the time is over.
---@param timeout? number
---@return true?
---@return kafmoon.Error?
function Producer:close(timeout)
  return self.session:shutdown(runtime.deadline(timeout, math.huge))
end

-- These two check for themselves, as they are called for each record.
local send, send_sync = Producer.send, Producer.send_sync
misuse.require_colon(Producer, "producer")
Producer.send, Producer.send_sync = send, send_sync

return Producer
