-- Copies the input to the output exactly once, and aborts a transaction now and then.
local kafka = require "kafmoon"

local POLL_TIMEOUT, STEP_TIMEOUT = 0.5, 3
local STEPS = 5 -- begin, copying, commit_offsets, commit and abort

---@param worker chaos.Worker
---@param txn any
---@param consumer any
---@param batch any
---@return table<string, string>? latest the last value of each partition
---@return any err
local function copy(worker, txn, consumer, batch)
  local latest = {}
  local nap_at = math.random(1000)
  for record in batch:records() do
    nap_at = nap_at - 1
    if nap_at == 0 then kafka.sleep(0.7) end -- rebalances then meet it half done
    txn:send(worker.settings.output, record.key, record.value, { partition = record.partition })
    latest[tostring(record.partition)] = record.value
  end
  txn:commit_offsets(consumer, STEP_TIMEOUT)
  kafka.sleep(math.random() * 0.1)
  if math.random(15) == 1 then return nil, { name = "ON_PURPOSE" } end
  return latest
end

---@param worker chaos.Worker
return function(worker)
  local settings = worker.settings
  local options = {
    transactional_id = settings.input .. "-" .. settings.name,
    transaction_timeout_ms = 8000,
    delivery_timeout_ms = 4000,
  }
  local producer = worker.client:producer(options)
  local consumer =
    worker:subscribe { group_id = settings.input .. "-copiers", enable_auto_commit = false }

  local function transact(batch)
    return producer:transaction(function(txn)
      return copy(worker, txn, consumer, batch)
    end, STEP_TIMEOUT)
  end

  while not worker.stopping do
    local batch = assert(worker:call("poll", POLL_TIMEOUT, consumer.poll, consumer, POLL_TIMEOUT))
    if batch.count > 0 then
      local latest, err = worker:call("transaction", STEPS * STEP_TIMEOUT, transact, batch)
      for partition, value in pairs(latest or {}) do
        worker.note { event = "copied", partition = tonumber(partition), value = value }
      end
      if err and err.fatal then
        worker:call("close", STEP_TIMEOUT, producer.close, producer, STEP_TIMEOUT)
        producer = worker.client:producer(options)
        assert(consumer:rewind())
      end
    end
  end
end
