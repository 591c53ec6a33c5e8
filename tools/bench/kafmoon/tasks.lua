-- One sample of many tasks that each wait for their own record.
local harness = require "tools.bench.kafmoon.harness"

local topic, keys, values = harness.topics[1], harness.records()
local client = harness.client()
local producer = client:producer {}

harness.in_tasks(function(number)
  assert(producer:send_sync(topic, keys[number % #keys + 1], values[number % #values + 1]))
end)
harness.finish()
client:close()
