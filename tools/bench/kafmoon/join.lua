-- One sample of the time from no client to a new group's first record.
local harness = require "tools.bench.kafmoon.harness"

harness.start_clocks(0)
local client = harness.client()
local consumer = client:consumer { group_id = harness.work.id }
consumer:subscribe(harness.topics)
for record in consumer:records() do
  harness.stop_clocks(1)
  harness.finish { value_bytes_read = #record.value }
  consumer:stop()
end
client:close()
