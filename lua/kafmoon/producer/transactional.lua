-- The methods of a producer that has a transactional_id.
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"

---@class kafmoon.Producer
---@field consumers? table<any, true> whose offsets its transactions have carried
---@field aborted_at? number when its latest transaction was aborted
---@field last_end? kafmoon.Step a commit that was not over when its caller gave up
local methods = {}

---@param self kafmoon.Producer
---@param timeout? number
---@return kafmoon.Transactions?
---@return kafmoon.Error?
---@return number deadline
local function prepare(self, timeout)
  local options = self.session.options
  if not options.transactional_id then misuse.raise("this producer has no transactional_id") end
  local deadline = runtime.deadline(timeout, options.default_api_timeout_ms / 1000)
  local engine, err = runtime.shield(self.session.open_engine, self.session)
  if not engine then return nil, err, deadline end
  self:watch()
  return engine.transactions, nil, deadline
end

---@return nil
---@return kafmoon.Error
local function none_open()
  return nil, errors.new("INVALID_STATE", "no transaction is open")
end

---@param self kafmoon.Producer
local function rewind_consumers(self)
  self.aborted_at = runtime.now()
  for consumer in pairs(self.consumers or {}) do
    consumer:rewind()
  end
end

---Opens a transaction. The first one fences every earlier producer with the same id.
---@param timeout? number
---@return true?
---@return kafmoon.Error?
function methods:begin(timeout)
  local transactions, err, deadline = prepare(self, timeout)
  if not transactions then return nil, err end
  self.last_end, err = nil, transactions:begin(deadline)
  return not err or nil, err
end

---Flushes and commits. After OUTCOME_UNKNOWN with `retriable` set, call it again.
---@param timeout? number
---@return true?
---@return kafmoon.Error? err if `abortable`, call abort next
function methods:commit(timeout)
  local transactions, err, deadline = prepare(self, timeout)
  if not transactions then return nil, err end
  if transactions.fatal then return nil, transactions.fatal end
  local step = self.last_end
  if not step and not transactions.open then return none_open() end
  step = step or runtime.shield(transactions.finish, transactions, true)
  self.last_end = step
  err = transactions:await(step, deadline)
  if not step.done then
    local message = "the commit is still under way; call commit again to learn how it ends"
    local flags = { cause = err, retriable = true, maybe_applied = true }
    return nil, errors.new("OUTCOME_UNKNOWN", message, flags)
  end
  self.last_end = nil
  if not err and not step.commit then
    err = errors.new("TRANSACTION_ABORTED", "the transaction was aborted")
  end
  return not err or nil, err
end

---Aborts, and rewinds the consumers whose offsets this producer commits.
---@param timeout? number
---@return true?
---@return kafmoon.Error?
function methods:abort(timeout)
  local transactions, err, deadline = prepare(self, timeout)
  if not transactions then return nil, err end
  if not transactions.open and not transactions.fatal then return none_open() end
  local step = not transactions.fatal and runtime.shield(transactions.finish, transactions, false)
  if step and step.commit then
    return nil, errors.new("INVALID_STATE", "the commit has been sent; call commit to see it end")
  end
  self.last_end = nil
  rewind_consumers(self)
  err = step and transactions:await(step, deadline) or transactions.fatal
  return not err or nil, err
end

---@param self kafmoon.Producer
---@param consumer any
---@return table? group
---@return table[]|kafmoon.Error offsets or the error
local function offsets_of(self, consumer)
  if type(consumer) ~= "table" or not consumer.group_metadata then
    misuse.raise("commit_offsets takes a consumer")
  end
  local group, err = consumer:group_metadata()
  if not group then return nil, err end
  if group.auto_commit or not group.group_id then
    local message = "commit_offsets needs a consumer with a group_id and enable_auto_commit = false"
    return nil, errors.new("INVALID_STATE", message)
  end
  self.consumers = self.consumers or setmetatable({}, { __mode = "k" })
  local stranger = not self.consumers[consumer]
  self.consumers[consumer] = true
  local offsets
  offsets, err = consumer:processed_offsets()
  if not offsets then return nil, err end
  if stranger and offsets[1] and (group.reading_since or 0) < (self.aborted_at or 0) then
    -- The abort could not rewind a consumer that it had not met, whose records it may have held.
    local message = "an earlier transaction was aborted before it named this consumer, so this one "
      .. "must abort too, to rewind it"
    return nil, errors.new("TRANSACTION_ABORTED", message)
  end
  return group, offsets
end

---Adds all that the consumer has iterated to the transaction.
---@param consumer any
---@param timeout? number
---@return true?
---@return kafmoon.Error?
function methods:commit_offsets(consumer, timeout)
  local transactions, err, deadline = prepare(self, timeout)
  if not transactions then return nil, err end
  local group, offsets = offsets_of(self, consumer)
  err = transactions:refusal() or (not group and offsets) or nil
  if not err and offsets[1] then
    local step = runtime.shield(transactions.commit_offsets, transactions, group, offsets)
    err = transactions:await(step, deadline)
  end
  if err then return nil, transactions:call_failed(err) end
  return true
end

---What `producer:transaction` hands to its function. It is of no use afterwards.
---@class kafmoon.Transaction
---@field producer kafmoon.Producer
---@field transactions kafmoon.Transactions
---@field open kafmoon.OpenTransaction
---@field send function
---@field send_sync function
---@field send_batch function
---@field commit_offsets function
local Transaction = {}
Transaction.__index = Transaction

for _, name in ipairs { "send", "send_sync", "send_batch", "commit_offsets" } do
  Transaction[name] = function(self, a, b, c, d)
    local transactions, producer = self.transactions, self.producer
    if transactions.open ~= self.open then
      return nil, errors.new("INVALID_STATE", "this transaction is over")
    end
    local result, err = producer[name](producer, a, b, c, d)
    if not err then return result end
    return result, transactions.open == self.open and transactions:call_failed(err) or err
  end
end

---@param self kafmoon.Producer
---@param timeout? number
---@param returned boolean
---@param ... any what the function returned or raised
---@return any ...
local function settle(self, timeout, returned, ...)
  local result, err = ...
  if returned and (result or err == nil) then
    local committed
    committed, err = self:commit(timeout)
    if committed and result then return ... end
    if committed then return true end
    local step = self.last_end
    if step and step.decided then
      -- Whichever way it ends, the committed offsets say where to go on.
      rewind_consumers(self)
      return nil, err
    end
    if step then
      local flags = { cause = assert(err).cause, abortable = true, retriable = false }
      err = errors.new("TIMED_OUT", "the transaction was aborted, as it took too long", flags)
    end
  end
  local _, abort_error = self:abort(timeout)
  if not returned then error(result, 0) end
  return nil, abort_error and abort_error.fatal and abort_error or err
end

---Commits when `fn` returns. Aborts if it raises or returns `nil, err`, or a call of `txn` failed.
---@param fn fun(txn: kafmoon.Transaction): ...
---@param timeout? number for beginning, and again for ending
---@return any ... fn's results, or true; `nil, err` if it did not commit
function methods:transaction(fn, timeout)
  misuse.check("what a transaction runs", fn, "function")
  local err = runtime.cannot_wait() or select(2, self:begin(timeout))
  if err then
    -- The caller may hold records for it. An open transaction is someone else's, though.
    if err.name ~= "INVALID_STATE" then rewind_consumers(self) end
    return nil, err
  end
  local transactions = assert(self.session.engine.transactions)
  local txn = { producer = self, transactions = transactions, open = transactions.open }
  return settle(self, timeout, pcall(fn, setmetatable(txn, Transaction)))
end

return methods
