-- One sample of kafmoon's consumer, through the public API and with default options.
local harness = require "tools.bench.kafmoon.harness"

local work = harness.work
local as_strings, with_headers = work.strings == 1, work.headers > 0

local assignment = {}
for _, topic in ipairs(harness.topics) do
  for partition = 0, work.partitions - 1 do
    table.insert(assignment, { topic = topic, partition = partition, offset = 0 })
  end
end

local client = harness.client()
local consumer = client:consumer {}
consumer:assign(assignment)

local total, value_bytes_read = 0, 0

local function consume_some()
  local count, bytes = 0, 0
  for record in assert(consumer:poll(1)):records() do
    if as_strings then
      bytes = bytes + #record.value
    else
      local _, length = record:value_view()
      bytes = bytes + length
    end
    if with_headers then assert(record:header "header-1") end
    count = count + 1
  end
  total, value_bytes_read = total + count, value_bytes_read + bytes
end

while total == 0 do
  consume_some()
end
local deadline = harness.start_clocks(total)
while total < work.limit and harness.now() < deadline do
  consume_some()
end
harness.stop_clocks(total)
harness.finish { value_bytes_read = value_bytes_read }
client:close()
