-- Writes numbered records, mostly without waiting, and sends raw requests beside them.
local kafka = require "kafmoon"
local system = require "system"

local REQUEST_TIMEOUT = 2

---@param worker chaos.Worker
local function send_raw_request(worker)
  local id = worker:begin("request", REQUEST_TIMEOUT)
  local how = { timeout = REQUEST_TIMEOUT, retry = kafka.retry.exponential() }
  worker.client:send("Metadata", { topics = {} }, how, function(_, err)
    worker:finish(id, err)
  end)
end

---@param worker chaos.Worker
---@param producer any
---@param wait boolean
local function send_record(worker, producer, wait)
  local settings = worker.settings
  local id = worker:begin("send", settings.producer.delivery_timeout_ms / 1000)
  local key = math.random(4) > 1 and "key " .. math.random(100) or nil
  local value = ("%s %.3f %s"):format(id, system.monotime(), ("x"):rep(math.random(60)))
  local function ended(record, err)
    local where = not err
      and { partition = record.partition, offset = record.offset, value = value }
    worker:finish(id, err, where or nil)
  end
  if wait then return ended(producer:send_sync(settings.input, key, value)) end
  local accepted, err = producer:send(settings.input, key, value, { on_delivery = ended })
  if not accepted then ended(nil, err) end
end

---@param worker chaos.Worker
return function(worker)
  local producer = worker.client:producer(worker.settings.producer)
  local waiting = kafka.spawn(function()
    while not worker.stopping do
      send_record(worker, producer, true)
      send_raw_request(worker)
      kafka.sleep(0.1)
    end
  end)
  while not worker.stopping do
    for _ = 1, math.random(12) do
      send_record(worker, producer, false)
    end
    kafka.sleep(math.random() * 0.06)
  end
  assert(waiting):wait()
end
