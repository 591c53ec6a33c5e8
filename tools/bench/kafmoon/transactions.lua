-- One sample of small transactions.
local harness = require "tools.bench.kafmoon.harness"

local work, topic, keys, values = harness.work, harness.topics[1], harness.records()
local client, total = harness.client(), 0
local producer = client:producer { transactional_id = work.id }

local function fill(txn)
  for _ = 1, work.transaction_records do
    assert(txn:send(topic, keys[total % #keys + 1], values[total % #values + 1]))
    total = total + 1
  end
end

assert(producer:transaction(fill))
local deadline = harness.start_clocks(total)
while harness.now() < deadline do
  assert(producer:transaction(fill))
end
harness.stop_clocks(total)
harness.finish()
client:close()
