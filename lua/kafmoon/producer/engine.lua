-- What lies behind a producer: the accumulator, and each batch from its first record to its end.
local ProducerIds = require "kafmoon.producer.identity"
local Sender = require "kafmoon.producer.sender"
local Topics = require "kafmoon.producer.topics"
local codecs = require "kafmoon.batch.codecs"
local errors = require "kafmoon.errors"
local log = require "kafmoon.log"
local native = require "kafmoon.native"
local notes = require "kafmoon.producer.notes"
local report = require "kafmoon.producer.report"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"
local new_table = require "table.new"

local process = native.km_this_process()

---@class kafmoon.ProducerBatch
---@field native any km_batch
---@field key number in the books
---@field serial number the id of the batch that its oldest record was first in
---@field created number
---@field older kafmoon.ProducerBatch
---@field newer kafmoon.ProducerBatch
---@field topic kafmoon.ProducerTopic
---@field partition kafmoon.ProducerPartition
---@field next kafmoon.ProducerBatch|false in its partition
---@field count integer 0 while it is open
---@field sequence integer|false
---@field failures integer
---@field in_flight boolean
---@field maybe_written boolean some attempt may have reached the log
---@field settled boolean

---@class kafmoon.ProducerEngine: kafmoon.Participant
---@field core any
---@field options table<string, any>
---@field forks integer
---@field accumulator any km_accumulator
---@field owner? kafmoon.ProducerSession of every record, unless handles share the engine
---@field owners kafmoon.ByRecord
---@field notes kafmoon.ByRecord
---@field tags kafmoon.ByRecord
---@field callbacks kafmoon.ByRecord
---@field books kafmoon.ByRecord[] those four
---@field first_delivery kafmoon.DeliveryReport|false
---@field last_delivery kafmoon.DeliveryReport|false
---@field paces boolean `send` may pause while it is far ahead of the brokers
---@field paused_at number the memory in use at the last pause, or the least since
---@field ledger kafmoon.ProducerBatch the head of a ring of all unsettled batches, by age
---@field spare_batches kafmoon.ProducerBatch[] settled, and no longer referred to
---@field reports table<kafmoon.Report, true>
---@field progress table a condition, notified as batches and reports end
---@field topics kafmoon.ProducerTopics
---@field sender kafmoon.Sender
---@field identities kafmoon.ProducerIds|kafmoon.Transactions
---@field transactions? kafmoon.Transactions
---@field backoff function the default policy
---@field max_version? integer of Produce
---@field linger number
---@field lingering boolean
---@field hurrying boolean
---@field expiry number when the timer of that name fires
---@field timers table<string, table>
---@field closed boolean
---@field on_close table<any, fun(key: any)>
local Engine = {}
Engine.__index = Engine

-- Ids go on rising from one engine to the next, so a handle's marks outlive its engine.
local last_closed_id = 0

local NOTICED_LATE, REPRIEVE = native.KM_NOTICED_LATE_MS / 1000, 5

---@param self kafmoon.ProducerEngine
---@param deadline number
local function expire_at(self, deadline)
  self.expiry = deadline
  self.timers.expiry:start(deadline)
end

---@param self kafmoon.ProducerEngine
local function expire(self)
  self:take_batches()
  local ledger, limit = self.ledger, self.options.delivery_timeout_ms
  -- The script was blocked, as in a read of its input, so the records have had no chance to leave.
  if runtime.now() > self.expiry + NOTICED_LATE then
    return expire_at(self, runtime.now() + math.min(REPRIEVE, limit / 1000))
  end
  local born_by = runtime.now() - limit / 1000
  while ledger.newer.created <= born_by do
    local batch = ledger.newer
    local stage, cause = self:obstacle(batch)
    batch.partition.retry_at = 0 -- the pause was this batch's
    local message = "records for %s were not acknowledged within delivery_timeout_ms (%d) while %s"
    self:fail(
      batch,
      errors.new("TIMED_OUT", message:format(batch.topic.name, limit, stage), { cause = cause })
    )
  end
  expire_at(self, ledger.newer.created + limit / 1000)
end

---@param self kafmoon.ProducerEngine
local function tidy(self)
  local now, idle = runtime.now(), self.options.metadata_max_idle_ms / 1000
  self:take_batches()
  self.spare_batches = {}
  -- A topic that comes back starts at sequence 0 again, which needs a new epoch.
  if self.topics:remove_idle(now - idle) then self.identities:bump() end
  if not next(self.topics.by_name) then return self:close() end
  self.timers.tidy:start(now + idle / 2)
end

---@param options table<string, any>
---@return any km_accumulator
local function new_accumulator(options)
  local accumulator = native.km_accumulator_new()
  accumulator.memory_limit = options.buffer_memory
  accumulator.open_seconds = math.max(options.linger_ms, options.delivery_timeout_ms / 16) / 1000
  accumulator.request_limit = options.max_request_size
  accumulator.codec, accumulator.level = codecs(options)
  accumulator.crc32 = options.partitioner == "crc32"
  accumulator.transactional = options.transactional_id ~= nil
  accumulator.newest_id = last_closed_id
  return accumulator
end

---@param core any
---@param options table<string, any>
---@param owner? kafmoon.ProducerSession nil if handles share it
---@return kafmoon.ProducerEngine
function Engine.new(core, options, owner)
  local ledger = { serial = math.huge, created = math.huge }
  ledger.older, ledger.newer = ledger, ledger
  local self = setmetatable({
    core = core,
    options = options,
    forks = process.forks,
    accumulator = new_accumulator(options),
    owner = owner,
    owners = {},
    notes = {},
    tags = {},
    callbacks = {},
    first_delivery = false,
    last_delivery = false,
    paces = runtime.host_name ~= "nginx" and options.max_block_ms > 0,
    paused_at = 0,
    ledger = ledger,
    spare_batches = {},
    reports = {},
    progress = runtime.condition(),
    linger = options.linger_ms / 1000,
    lingering = false,
    hurrying = false,
    expiry = math.huge,
    exit_timeout = options.exit_timeout_ms / 1000,
    closed = false,
    on_close = {},
  }, Engine)
  self.books = { self.owners, self.notes, self.tags, self.callbacks }
  core:retain()
  function self.backoff(failure)
    return core:backoff(failure.attempt - 1)
  end
  self.timers = {
    linger = runtime.timer(Engine.release, self),
    expiry = runtime.timer(expire, self),
    tidy = runtime.timer(tidy, self),
  }
  self.topics, self.sender = Topics.new(self), Sender.new(self)
  if options.transactional_id then
    self.transactions = require("kafmoon.producer.transactions").new(self)
  else
    self.timers.tidy:start(runtime.now() + options.metadata_max_idle_ms / 1000)
  end
  self.identities = self.transactions or ProducerIds.new(self)
  runtime.join_exit(self)
  return self
end

---@param from any km_batch
---@param parent? kafmoon.ProducerBatch where its records come from
---@return kafmoon.ProducerBatch
function Engine:enrol(from, parent)
  local topic, index, id = self.topics.by_number[from.topic_number], from.partition, from.id
  local older = parent or self.ledger.older
  ---@type kafmoon.ProducerBatch
  local batch = table.remove(self.spare_batches) or new_table(0, 16)
  batch.native, batch.key, batch.serial = from, -id, parent and parent.serial or id
  batch.created, batch.older, batch.newer = (parent or from).created, older, older.newer
  batch.topic, batch.partition = topic, topic.partitions[index] or topic.staged
  batch.next, batch.count, batch.sequence, batch.failures = false, 0, false, 0
  batch.in_flight, batch.maybe_written, batch.settled = false, false, false
  older.newer.older, older.newer = batch, batch
  topic.batches, topic.last_used = topic.batches + 1, batch.created
  return batch
end

---Takes over the accumulator's new batches, which may be sent from now on.
---@param parent? kafmoon.ProducerBatch where their records come from
function Engine:take_batches(parent)
  local accumulator, sender = self.accumulator, self.sender
  local stale = parent and runtime.now() - parent.created > accumulator.open_seconds
  local from = native.km_accumulator_take(accumulator)
  while from ~= nil do
    local batch = self:enrol(from, parent)
    local partition = batch.partition
    partition:insert(batch, partition.last)
    if stale then native.km_batch_close(from) end
    if batch.partition.index >= 0 then
      sender:schedule(partition)
    elseif self.core.metadata.topics[batch.topic.name] or self.core.metadata.last_error then
      self.core.metadata:refresh() -- otherwise the first answer is on its way
    end
    from = native.km_accumulator_take(accumulator)
  end
  if self.expiry == math.huge and self.ledger.newer ~= self.ledger then
    expire_at(self, self.ledger.newer.created + self.options.delivery_timeout_ms / 1000)
  end
end

---Sends what is lingering.
function Engine:release()
  if self.closed then return end
  if self.lingering then self.timers.linger:stop() end
  self.lingering, self.hurrying, self.sender.pump_coming = false, false, true
  self:take_batches()
  self.sender:pump()
end

---Releases on the next turn, so that what others send in this one shares the batch.
function Engine:hurry()
  if self.hurrying then return end
  runtime.defer(Engine.release, self)
  self.hurrying = true
end

function Engine:start_lingering()
  if self.linger == 0 then return self:hurry() end
  if self.lingering then return end
  self.timers.linger:start(runtime.now() + self.linger)
  self.lingering = true
end

---@return boolean
function Engine:has_records()
  return not self.closed and self.accumulator.memory > 0
end

---@return number mark covers the records accepted so far
function Engine:mark()
  return self.closed and last_closed_id or self.accumulator.newest_id
end

---@param mark number
---@return boolean
function Engine:settled(mark)
  if self.closed then return true end
  local fresh = self.accumulator.fresh
  return self.ledger.newer.serial > mark and (fresh == nil or fresh.id > mark)
end

function Engine:progressed()
  self.progress:notify()
  if self.closed and not next(self.reports) then runtime.leave_exit(self) end
end

---What a batch waits for.
---@param batch? kafmoon.ProducerBatch by default the oldest
---@return string stage
---@return kafmoon.Error? cause
function Engine:obstacle(batch)
  batch = batch or self.ledger.newer
  local partition, topic = batch.partition, batch.topic
  if not partition then return "callbacks ran or a batch filled" end
  local cause = partition.last_error or topic.error or self.identities.last_error
  if batch.partition.index < 0 then
    return ("waiting for the metadata of %s"):format(topic.name), cause
  end
  if partition.leader < 0 then
    return ("%s partition %d had no leader"):format(topic.name, batch.partition.index),
      topic.error or cause
  end
  if not partition.identity and self.identities.last_error then
    return "waiting for a producer id", self.identities.last_error
  end
  local node = partition.in_flight > 0 and partition.node or partition.leader
  local broker = self.core.metadata.brokers[node] or { host = "?", port = 0 }
  local doing = partition.in_flight > 0 and "waiting for an answer from" or "waiting to send to"
  return ("%s broker %d at %s:%d"):format(doing, node, broker.host, broker.port), cause
end

---@param batch kafmoon.ProducerBatch
---@return function? policy of the handle that began it
function Engine:policy_for(batch)
  return (self.owner or self.owners[batch.key][0]).retry
end

---Forgets a batch whose records have ended or moved.
---@param batch kafmoon.ProducerBatch
function Engine:discard(batch)
  batch.older.newer, batch.newer.older = batch.newer, batch.older
  batch.older, batch.newer, batch.settled = batch, batch, true
  batch.partition:remove(batch)
  batch.topic.batches = batch.topic.batches - 1
  if self.notes[batch.key] then self.notes[batch.key] = nil end
  if self.tags[batch.key] then self.tags[batch.key] = nil end
  if self.callbacks[batch.key] then self.callbacks[batch.key] = nil end
  if not self.owner then self.owners[batch.key] = nil end
  native.km_batch_free(batch.native)
  self.progress:notify()
end

---@param batch kafmoon.ProducerBatch
---@param base_offset number
---@param append_time_ms number
function Engine:succeed(batch, base_offset, append_time_ms)
  local policy = self:policy_for(batch)
  if policy then retry.succeeded(policy) end
  report.delivered(self, batch, base_offset, append_time_ms)
  self:discard(batch)
end

---@param batch kafmoon.ProducerBatch
---@param err kafmoon.Error
function Engine:fail(batch, err)
  local partition = batch.partition
  batch.count = native.km_batch_close(batch.native)
  if batch.sequence then partition.gap = true end
  if self.transactions then err = self.transactions:batch_failed(batch, err) end
  report.failed(self, batch, err)
  self:discard(batch)
  if batch.partition.index >= 0 and not self.closed then self.sender:schedule(partition) end
end

---@param partition kafmoon.ProducerPartition
---@param err kafmoon.Error
---@param in_flight_too? boolean
function Engine:fail_queue(partition, err, in_flight_too)
  local batch = partition.first
  while batch do
    local following = batch.next
    if in_flight_too or not batch.in_flight then self:fail(batch, err) end
    batch = following
  end
end

---@param err kafmoon.Error
---@param in_flight_too? boolean
function Engine:fail_unsent(err, in_flight_too)
  self:take_batches()
  for _, topic in pairs(self.topics.by_name) do
    for _, partition in pairs(topic.batches > 0 and topic.partitions or {}) do
      self:fail_queue(partition, err, in_flight_too)
    end
    self:fail_queue(topic.staged, err)
  end
end

---@param batch kafmoon.ProducerBatch closed, with two records or more
---@return boolean done
function Engine:halve(batch)
  local keep = math.floor(batch.count / 2)
  local from = native.km_batch_split(batch.native, keep)
  if from == nil then return false end
  local rest = self:enrol(from, batch)
  batch.count, rest.count = keep, batch.count - keep
  batch.partition:divide(batch, rest)
  for _, book in ipairs(self.books) do
    notes.divide(book, batch, rest)
  end
  return true
end

---Splits a batch that was filled before its topic's limit was learned.
---@param batch kafmoon.ProducerBatch closed
function Engine:fit(batch)
  while batch.count > 1 and batch.native.writer.plain_size > batch.topic.batch_limit do
    if batch.maybe_written or not self:halve(batch) then return end
  end
end

---@return integer records that have not settled
function Engine:count_records()
  self:take_batches()
  local count, batch = 0, self.ledger.newer
  while batch ~= self.ledger do
    count, batch = count + batch.native.writer.count, batch.newer
  end
  return count
end

---@param what string such as "the producer was closed"
---@return kafmoon.Error? err if records are left
function Engine:leftovers(what)
  if not self:has_records() then return nil end
  local count = self:count_records()
  local stage, cause = self:obstacle()
  local message = "%s with %d record%s not acknowledged, while %s"
  message = message:format(what, count, count == 1 and "" or "s", stage)
  return errors.new("TIMED_OUT", message, { cause = cause, maybe_applied = true })
end

---@param err? kafmoon.Error for the records that are left
function Engine:close(err)
  if self.closed then return end
  if err then self:fail_unsent(err, true) end
  self.closed, last_closed_id = true, math.max(last_closed_id, self.accumulator.newest_id)
  for _, timer in pairs(self.timers) do
    timer:stop()
  end
  self.topics:close()
  self.core:cancel_calls(function(call)
    return call.how.engine == self
  end, "CLOSED", "ended when the producer was closed")
  self.core:release()
  native.km_accumulator_free(self.accumulator)
  self.accumulator = nil
  for key, forget in pairs(self.on_close) do
    forget(key)
  end
  self:progressed()
end

function Engine:exiting()
  self.linger = 0
  if self.transactions then self.transactions:exiting() end
  self:hurry()
end

---@return boolean
function Engine:busy()
  local ending = self.transactions ~= nil and self.transactions:busy()
  return self:has_records() or next(self.reports) ~= nil or ending
end

function Engine:give_up()
  local err = self:leftovers("exiting")
  if err then log.write("error", err.message) end
  self:close(err)
end

return Engine
