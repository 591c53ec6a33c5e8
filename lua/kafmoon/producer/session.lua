-- One producer handle's side of an engine: its callbacks, its failures, flushing and closing. It
-- does not refer to the handle, so the runtime can tell when that is dropped.
local errors = require "kafmoon.errors"
local log = require "kafmoon.log"
local native = require "kafmoon.native"
local pool = require "kafmoon.producer.pool"
local report = require "kafmoon.producer.report"
local runtime = require "kafmoon.runtime"

local process = native.km_this_process()
local NO_TOPICS = {}

-- How long closing waits for callbacks that send nothing more. One of them may be what is closing.
local CALLBACK_GRACE_SECONDS = 1
local LAST_WORD_SECONDS = 0.05

---Records that failed with no callback to deal with them.
---@class kafmoon.Loss
---@field error kafmoon.Error the first
---@field count integer
---@field last number the highest serial of their batches

---@class kafmoon.ProducerSession
---@field kind "producer"
---@field client any
---@field options table<string, any>
---@field on_error? fun(records: kafmoon.PlainRecord[], err: kafmoon.Error)
---@field partitioner? function
---@field retry? function
---@field on_idle? function called when its engine closes for lack of use
---@field engine? kafmoon.ProducerEngine
---@field topics table<string, kafmoon.ProducerTopic> those that `send` may use without asking
---@field pending integer its records in a shared engine
---@field handled integer callbacks that have dealt with a failure
---@field unreported? kafmoon.Loss what the next flush returns
---@field flushes table<{ mark: number, loss: kafmoon.Loss? }, true>
---@field closing? { done: table, ok: boolean?, error: kafmoon.Error? }
---@field closed boolean
local Session = { kind = "producer" }
Session.__index = Session

---@param client any
---@param options table<string, any>
---@return kafmoon.ProducerSession
function Session.new(client, options)
  return setmetatable({
    client = client,
    options = options,
    on_error = options.on_error,
    partitioner = type(options.partitioner) == "function" and options.partitioner or nil,
    retry = options.retry,
    topics = NO_TOPICS,
    pending = 0,
    handled = 0,
    closed = false,
  }, Session)
end

---@return kafmoon.ProducerEngine? engine unless it is the parent process's
function Session:own_engine()
  local engine = self.engine
  if engine and engine.forks ~= process.forks then
    self.engine, self.topics, self.pending = nil, NO_TOPICS, 0
    self.unreported = nil
  end
  return self.engine
end

---@return kafmoon.ProducerEngine? engine that takes records
---@return kafmoon.Error?
function Session:open_engine()
  if self.closed or (self.closing and not report.inside_handler()) then
    return nil, errors.new("CLOSED", "the producer has been closed")
  end
  local engine = self:own_engine()
  if engine and not engine.closed then return engine end
  local core, err = self.client:core()
  if not core then return nil, err end
  self.engine = pool.engine_for(core, self)
  self.engine.on_close[self] = self.on_idle
  self.client:adopt(self)
  return self.engine
end

---@param open boolean whether `send` may go straight to the engine's topics
function Session:set_open(open)
  self.topics = open and not self.closing and self.engine.topics.by_name or NO_TOPICS
end

---@param loss? kafmoon.Loss
---@param count integer
---@param err kafmoon.Error
---@param serial number
---@return kafmoon.Loss
local function add_loss(loss, count, err, serial)
  loss = loss or { error = err, count = 0, last = serial }
  loss.count, loss.last = loss.count + count, math.max(loss.last, serial)
  if err.maybe_applied and not loss.error.maybe_applied then
    loss.error = errors.with(loss.error, { maybe_applied = true })
  end
  return loss
end

---@param count integer
---@param err kafmoon.Error
---@param serial number
function Session:lose(count, err, serial)
  if self.options.transactional_id then return end -- the transaction fails, and says so
  local message = "%d record%s for %s could not be delivered: %s"
  log.write("error", message:format(count, count == 1 and "" or "s", err.topic, tostring(err)))
  self.unreported = add_loss(self.unreported, count, err, serial)
  self.client.lost_output = errors.with(err, {}) -- holds back its consumers' automatic commits
  for flush in pairs(self.flushes or NO_TOPICS) do
    if serial <= flush.mark then flush.loss = add_loss(flush.loss, count, err, serial) end
  end
end

---@param loss kafmoon.Loss
---@return kafmoon.Error
local function loss_error(loss)
  local message = "%d record%s not delivered: %s"
  message = message:format(loss.count, loss.count == 1 and " was" or "s were", loss.error.message)
  return errors.with(loss.error, { message = message, records = loss.count })
end

---@param engine kafmoon.ProducerEngine
---@param mark number
---@return boolean
function Session:records_settled(engine, mark)
  return engine:settled(mark) or (not engine.owner and self.pending == 0)
end

---@param engine kafmoon.ProducerEngine
---@param mark number
---@param in_handler? boolean the caller is one of the callbacks, so it cannot wait for them
---@return boolean
function Session:callbacks_settled(engine, mark, in_handler)
  for pending in pairs(engine.reports) do
    local session = pending --[[@as kafmoon.FailureReport]].session
    local ours = not session or (session == self and not in_handler)
    if ours and pending.serial <= mark then return false end
  end
  return true
end

---@param engine kafmoon.ProducerEngine
---@param deadline number
---@return true?
---@return kafmoon.Error?
local function await_progress(engine, deadline)
  local ok, err = engine.progress:wait(deadline)
  if ok or err.name ~= "WAIT_TIMED_OUT" then return ok, err end
  local stage, cause = engine:obstacle()
  local message = "records were still on their way, and may yet be written, while " .. stage
  return nil, errors.new("WAIT_TIMED_OUT", message, { cause = cause, maybe_applied = true })
end

---Waits for the records up to a mark, their callbacks, and the dead letters that those send.
---@param wait { mark: number }
---@param deadline number
---@return true?
---@return kafmoon.Error?
function Session:await(wait, deadline)
  local engine, handled, in_handler = self:own_engine(), self.handled, report.inside_handler()
  if not engine then return true end
  for _ = 1, 2 do
    if not self:records_settled(engine, wait.mark) then engine:hurry() end
    while
      not (
        self:records_settled(engine, wait.mark)
        and self:callbacks_settled(engine, wait.mark, in_handler)
      )
    do
      local ok, err = await_progress(engine, deadline)
      if not ok then return nil, err end
    end
    if self.handled == handled then break end
    wait.mark = engine:mark()
  end
  return true
end

---@return number mark
function Session:checkpoint()
  local engine = self:own_engine()
  return engine and engine:mark() or 0
end

---For a consumer's commits.
---@param mark number
---@param deadline number
---@return true?
---@return kafmoon.Error?
function Session:settled(mark, deadline)
  return self:await({ mark = mark }, deadline)
end

---@return { mark: number, loss: kafmoon.Loss? }
function Session:begin_flush()
  local flush, before = { mark = self:checkpoint() }, self.unreported
  if before then flush.loss = add_loss(nil, before.count, before.error, before.last) end
  -- Weak, as a flush that is cancelled never comes back.
  self.flushes = self.flushes or setmetatable({}, { __mode = "k" })
  self.flushes[flush] = true
  return flush
end

---@param flush { mark: number, loss: kafmoon.Loss? }
---@return kafmoon.Error?
function Session:end_flush(flush)
  self.flushes[flush] = nil
  if not flush.loss then return nil end
  if self.unreported and self.unreported.last <= flush.mark then self.unreported = nil end
  return loss_error(flush.loss)
end

---@param deadline number
---@return true?
---@return kafmoon.Error?
function Session:flush(deadline)
  local flush = self:begin_flush()
  local ok, err = self:await(flush, deadline)
  if not ok then
    self.flushes[flush] = nil
    return nil, err
  end
  err = self:end_flush(flush)
  return not err or nil, err
end

---Waits until nothing of this handle's is left, not even what its callbacks send meanwhile.
---@param engine kafmoon.ProducerEngine
---@param deadline number
---@param in_handler? boolean
---@return kafmoon.Error? err if records are left
function Session:drain(engine, deadline, in_handler)
  while true do
    if not self:records_settled(engine, engine:mark()) then
      engine:hurry()
      local ok, err = await_progress(engine, deadline)
      if not ok then return err end
    elseif self:callbacks_settled(engine, math.huge, in_handler) then
      return nil
    elseif not engine.progress:wait(math.min(deadline, runtime.now() + CALLBACK_GRACE_SECONDS)) then
      if self:records_settled(engine, engine:mark()) then return nil end
    end
  end
end

---@param self kafmoon.ProducerSession
---@param deadline number
---@param in_handler? boolean
local function shut(self, deadline, in_handler)
  local engine, flush, err = self:own_engine(), self:begin_flush(), nil
  flush.mark = math.huge
  if engine then
    if engine.transactions then err = engine.transactions:closing(deadline) end
    err = self:drain(engine, deadline, in_handler) or err
    self.closed, engine.on_close[self] = true, nil
    if engine.owner then
      local left = engine:leftovers("the producer was closed")
      engine:close(left)
      if left then self:drain(engine, runtime.now() + LAST_WORD_SECONDS, in_handler) end
      err = left or err
    end
  end
  local lost = self:end_flush(flush)
  self.closed, self.closing.error = true, err or lost
  self.client:disown(self)
  self.closing.ok = true
  self.closing.done:notify()
end

---Begins to close, unless that has begun.
---@param deadline number
---@return boolean first
function Session:start_closing(deadline)
  if self.closing then return false end
  self.closing, self.topics = { done = runtime.condition() }, NO_TOPICS
  local engine = self:own_engine()
  local nothing_to_do = not engine
    or (not engine.owner and self.pending == 0 and not next(engine.reports))
  if nothing_to_do then
    shut(self, deadline)
  else
    runtime.workflow("producer close", shut, self, deadline, report.inside_handler())
  end
  return true
end

---@param deadline number
---@return true?
---@return kafmoon.Error?
function Session:shutdown(deadline)
  local first, closing = self:start_closing(deadline), assert(self.closing)
  if closing.ok and not first then return true end
  while not closing.ok do
    -- Closing keeps to the deadline of whoever began it.
    local ok, err = closing.done:wait(first and math.huge or deadline)
    if not ok then return nil, err end
  end
  return not closing.error or nil, closing.error
end

return Session
