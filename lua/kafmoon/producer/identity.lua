-- The producer id and epoch of a producer without transactions.
local errors = require "kafmoon.errors"
local null = require "kafmoon.null"
local runtime = require "kafmoon.runtime"

local LAST_EPOCH = 32767

---@class kafmoon.Identity
---@field id number|ffi.cdata*
---@field epoch integer

---What the sender asks before it sends. Transactions answer in their own way.
---@class kafmoon.Identities
---@field admits fun(self, partition: kafmoon.ProducerPartition): boolean if not, it schedules it
---@field renewal fun(self, partition: kafmoon.ProducerPartition): kafmoon.Identity? for a restart
---@field prepare fun(self) records are on their way
---@field last_error? kafmoon.Error why partitions are not admitted

---@class kafmoon.ProducerIds: kafmoon.Identities
---@field engine kafmoon.ProducerEngine
---@field current? kafmoon.Identity
---@field waiting table<kafmoon.ProducerPartition, true>
---@field asking boolean
local ProducerIds = {}
ProducerIds.__index = ProducerIds

local ANONYMOUS = { id = -1, epoch = -1 }

---@param engine kafmoon.ProducerEngine
---@return kafmoon.ProducerIds
function ProducerIds.new(engine)
  local current = not engine.options.enable_idempotence and ANONYMOUS or nil
  return setmetatable({ engine = engine, current = current, waiting = {} }, ProducerIds)
end

local REQUEST = { transactional_id = null, transaction_timeout_ms = 2 ^ 31 - 1 }

---@param self kafmoon.ProducerIds
local function acquire(self)
  local engine, attempt = self.engine, 0
  local how = { check = true, fail_fast = true, engine = engine }
  repeat
    local response, err = engine.core:request("InitProducerId", REQUEST, how)
    if engine.closed then return end
    self.last_error = err
    if response then
      self.current = { id = response.producer_id, epoch = response.producer_epoch }
    elseif err.fatal or not err.retriable then
      engine:fail_unsent(errors.with(err, { maybe_applied = false }))
    else
      runtime.sleep_until(runtime.now() + engine.core:backoff(attempt))
      attempt = attempt + 1
    end
  until self.current or not engine:has_records()
  self.asking = false
  local waiting = self.waiting
  self.waiting = {}
  for partition in pairs(waiting) do
    engine.sender:schedule(partition)
  end
end

function ProducerIds:prepare()
  if self.current or self.asking then return end
  self.asking = true
  runtime.workflow("producer id", acquire, self)
end

---@param partition kafmoon.ProducerPartition
---@return boolean
function ProducerIds:admits(partition)
  local current = self.current
  if current and current.epoch == LAST_EPOCH and partition:must_restart() then
    self.current, current = nil, nil
  end
  if current then return true end
  self.waiting[partition] = true
  self:prepare()
  return false
end

---Makes sure that the current identity is new to every partition. Brokers keep an epoch for each
---partition, so those that are sound simply stay on the one that they have.
function ProducerIds:bump()
  local current = self.current
  if current and current ~= ANONYMOUS and current.epoch < LAST_EPOCH then
    self.current = { id = current.id, epoch = current.epoch + 1 }
  end
end

---@param partition kafmoon.ProducerPartition admitted, with nothing in flight
---@return kafmoon.Identity?
function ProducerIds:renewal(partition)
  if not partition:must_restart() then return nil end
  if partition.identity == self.current then self:bump() end
  return self.current
end

return ProducerIds
