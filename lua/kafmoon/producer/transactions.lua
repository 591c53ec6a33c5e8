-- The state of a transactional producer. Each step is a workflow, which callers only wait for.
local Coordinator = require "kafmoon.producer.coordinator"
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

local FATAL = {
  PRODUCER_FENCED = true,
  INVALID_PRODUCER_ID_MAPPING = true,
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED = true,
  CLUSTER_AUTHORIZATION_FAILED = true,
  UNSUPPORTED_VERSION = true,
  FENCED_INSTANCE_ID = true,
}
-- From a partition's leader these only end the transaction.
local FATAL_FROM_COORDINATOR = { INVALID_PRODUCER_EPOCH = true, INVALID_TXN_STATE = true }

---@class kafmoon.Step
---@field done boolean
---@field error? kafmoon.Error
---@field commit? boolean
---@field decided? boolean EndTxn may have left

---One transaction.
---@class kafmoon.OpenTransaction
---@field began number
---@field known boolean the coordinator may have heard of it
---@field members table<kafmoon.ProducerPartition, boolean> false while it is being added
---@field joining kafmoon.ProducerPartition[]
---@field steps integer that are running, apart from the end
---@field ending? kafmoon.Step
---@field error? kafmoon.Error why it cannot commit

---@class kafmoon.Transactions: kafmoon.Identities
---@field engine kafmoon.ProducerEngine
---@field coordinator kafmoon.TransactionCoordinator
---@field current? kafmoon.Identity
---@field tainted boolean sequences are in doubt, or a stray request may still arrive
---@field starting? kafmoon.Step
---@field open? kafmoon.OpenTransaction
---@field fatal? kafmoon.Error
local Transactions = {}
Transactions.__index = Transactions

---@param engine kafmoon.ProducerEngine
---@return kafmoon.Transactions
function Transactions.new(engine)
  local coordinator = Coordinator.new(engine)
  return setmetatable({ engine = engine, coordinator = coordinator, tainted = false }, Transactions)
end

---@param name string
---@param step kafmoon.Step
---@param work fun(self: kafmoon.Transactions, ...): kafmoon.Error?
---@param ... any
---@return kafmoon.Step
function Transactions:run(name, step, work, ...)
  runtime.workflow(name, function(...)
    step.error = work(self, ...)
    step.done = true
    self.engine.progress:notify()
  end, ...)
  return step
end

---@param step kafmoon.Step
---@param deadline number
---@return kafmoon.Error? err its own, or that of the wait if it is not done
function Transactions:await(step, deadline)
  while not step.done do
    local ok, err = self.engine.progress:wait(deadline)
    if not ok and not step.done then
      if err.name ~= "WAIT_TIMED_OUT" then return err end
      local stage, cause = "waiting for the transaction coordinator", self.coordinator.last_error
      if self.engine:has_records() then
        stage, cause = self.engine:obstacle()
      end
      return errors.new("WAIT_TIMED_OUT", "the time ran out while " .. stage, { cause = cause })
    end
  end
  return step.error
end

---@param self kafmoon.Transactions
local function drop_unsent(self)
  local reason = self.open and self.open.error
  if not reason or self.engine.closed then return end
  local message = "the record's transaction cannot commit"
  self.engine:fail_unsent(errors.new("TRANSACTION_ABORTED", message, { cause = reason }))
end

---Dooms the open transaction, and the producer too if the error is of that kind.
---@param err kafmoon.Error
---@param from_coordinator? boolean
---@return kafmoon.Error err with flags that say what to do next
function Transactions:fail(err, from_coordinator)
  local fatal = FATAL[err.name] or (from_coordinator and FATAL_FROM_COORDINATOR[err.name]) or false
  err = errors.with(err, { fatal = fatal or err.fatal, abortable = not fatal, retriable = false })
  if fatal and not self.fatal then
    if err.name == "PRODUCER_FENCED" or FATAL_FROM_COORDINATOR[err.name] then
      err.message = err.message
        .. "; another producer has taken this transactional_id, or the transaction outlasted "
        .. "transaction_timeout_ms"
    end
    self.fatal = err
  end
  local open = self.open
  if open and not open.error then
    open.error = err
    self.engine.owner:set_open(false)
    runtime.defer(drop_unsent, self)
  end
  return err
end

---@param batch kafmoon.ProducerBatch
---@param err kafmoon.Error
---@return kafmoon.Error
function Transactions:batch_failed(batch, err)
  if batch.sequence then self.tainted = true end
  return self:fail(err)
end

---A record that was refused is missing from the transaction, whether or not anyone noticed.
---@param err kafmoon.Error
---@return kafmoon.Error
function Transactions:call_failed(err)
  return self.open and not self.open.ending and self:fail(err) or err
end

---@return kafmoon.Error? err why nothing can be added now
function Transactions:refusal()
  local open = self.open
  if self.fatal then return self.fatal end
  if open and not open.ending then return open.error end
  local message = open and "the transaction is ending"
    or "a producer with a transactional_id sends only inside transaction(), or after begin()"
  return errors.new("INVALID_STATE", message)
end

---@param self kafmoon.Transactions
---@return kafmoon.Error?
local function initialise(self)
  local identity, err = self.coordinator:initialise(self.current)
  self.starting = nil
  if identity then
    self.current, self.tainted = identity, false
    return nil
  end
  -- Until it has had an identity, nothing is at stake, and a refusal may be put right.
  if self.current and not assert(err).retriable then self:fail(assert(err), true) end
  return self.fatal or errors.with(assert(err), { fatal = not assert(err).retriable })
end

---@param deadline number
---@return kafmoon.Error?
function Transactions:begin(deadline)
  local lifetime = self.engine.options.transaction_timeout_ms / 1000
  while not self.fatal do
    local open, step = self.open, self.starting
    if self.engine.closed then return errors.new("CLOSED", "the producer has been closed") end
    if open and not open.ending and runtime.now() < open.began + lifetime then
      return errors.new("INVALID_STATE", "a transaction is open already; commit or abort it first")
    elseif open then
      step = open.ending or self:finish(false)
    elseif self.current and not self.tainted then
      self.open = { began = runtime.now(), known = false, members = {}, joining = {}, steps = 0 }
      return nil
    elseif not step then
      step = self:run("transaction start", { done = false }, initialise)
      self.starting = step
    end
    local err = self:await(step, deadline)
    if err and not (open and step.done) then return err end
  end
  return self.fatal
end

---Runs a step that the end of the transaction must wait for, and that dooms it by failing.
---@param name string
---@param work fun(open: kafmoon.OpenTransaction): any, kafmoon.Error?
---@return kafmoon.Step
function Transactions:extend(name, work)
  local open = assert(self.open)
  open.steps = open.steps + 1
  return self:run(name, { done = false }, function()
    local _, err = work(open)
    open.steps = open.steps - 1
    return err and self:fail(err, true)
  end)
end

---@param self kafmoon.Transactions
---@param open kafmoon.OpenTransaction
---@return nil
---@return kafmoon.Error?
local function add_partitions(self, open)
  while open.joining[1] and not open.error do
    local count = #open.joining
    local partitions = table.move(open.joining, 1, count, 1, {})
    local added, err = self.coordinator:add_partitions(self.current, partitions)
    if not added then return nil, err end
    open.known, open.joining = true, table.move(open.joining, count + 1, #open.joining, 1, {})
    for _, partition in ipairs(partitions) do
      open.members[partition] = true
      if not self.engine.closed then self.engine.sender:schedule(partition) end
    end
  end
end

---@param partition kafmoon.ProducerPartition
---@return boolean
function Transactions:admits(partition)
  local open = assert(self.open)
  if open.error then
    runtime.defer(drop_unsent, self)
    return false
  end
  if self.coordinator.v2 then
    open.known = true
    return true
  end
  if open.members[partition] == nil then
    open.members[partition], open.joining[#open.joining + 1] = false, partition
    if #open.joining == 1 then
      self:extend("transaction partitions", function()
        return add_partitions(self, open)
      end)
    end
  end
  return open.members[partition]
end

---@param partition kafmoon.ProducerPartition
---@return kafmoon.Identity?
function Transactions:renewal(partition)
  if partition.identity ~= self.current then return self.current end
end

function Transactions.prepare() end

---@param group table
---@param offsets table[]
---@return kafmoon.Step
function Transactions:commit_offsets(group, offsets)
  local coordinator = self.coordinator
  return self:extend("transaction offsets", function(open)
    if not coordinator.v2 then
      local added, err = coordinator:add_group(self.current, group.group_id)
      if not added then return nil, err end
    end
    open.known = true
    return coordinator:commit_offsets(self.current, group, offsets)
  end)
end

---@param self kafmoon.Transactions
---@param open kafmoon.OpenTransaction
---@param step kafmoon.Step
---@return kafmoon.Error?
local function conclude(self, open, step)
  local engine, coordinator = self.engine, self.coordinator
  engine:release()
  while engine:has_records() or open.steps > 0 do
    engine.progress:wait(math.huge)
  end
  if self.fatal then return self.fatal end
  if engine.closed then return errors.new("CLOSED", "the producer has been closed") end
  if step.commit and open.error then
    open.ending = nil
    return open.error
  end

  step.decided = true
  local doubts, identity, err = coordinator.doubts, self.current, nil
  if open.known then
    identity, err = coordinator:finish(self.current, step.commit == true)
  end
  if not identity then
    local unsure = step.commit and coordinator.doubts > doubts
    err, open.ending = self:fail(assert(err), true), nil
    if unsure then
      local message = "the transaction may or may not have committed"
      self.fatal =
        errors.new("OUTCOME_UNKNOWN", message, { cause = err, fatal = true, maybe_applied = true })
    elseif not step.commit then
      self.fatal = self.fatal or errors.with(err, { fatal = true, abortable = false })
    end
    return self.fatal or err
  end
  -- A new epoch keeps a request that is still on its way out of the next transaction.
  self.tainted = identity == self.current and (self.tainted or coordinator.doubts > 0)
  self.current, self.open, coordinator.doubts = identity, nil, 0
end

---Begins to end the open transaction. A commit that is not yet decided can become an abort.
---@param commit boolean
---@return kafmoon.Step
function Transactions:finish(commit)
  local open = assert(self.open)
  self.engine.owner:set_open(false)
  if not open.ending then
    local step = { done = false, commit = commit }
    open.ending = self:run("transaction end", step, conclude, open, step)
  end
  if not commit and not open.ending.decided then
    open.ending.commit = false
    self:fail(errors.new("TRANSACTION_ABORTED", "the transaction was aborted"))
  end
  return open.ending
end

---@param deadline number
---@return kafmoon.Error?
function Transactions:closing(deadline)
  local open = self.open
  if not open or self.fatal then return nil end
  if open.ending then return self:await(open.ending, deadline) end
  local doomed, err = open.error, self:await(self:finish(false), deadline)
  if err or doomed then return err end
  return errors.new("TRANSACTION_ABORTED", "the producer was closed with a transaction open")
end

function Transactions:exiting()
  -- In nginx, the handler that began it may still be at work.
  if runtime.host_name == "nginx" or self.fatal then return end
  if self.open and not self.open.ending then self:finish(false) end
end

---@return boolean
function Transactions:busy()
  local ending = self.open and self.open.ending
  return ending ~= nil and not ending.done and not self.engine.closed
end

return Transactions
