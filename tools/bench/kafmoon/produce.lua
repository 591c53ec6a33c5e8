-- One sample of kafmoon's producer, through the public API and with default options.
local harness = require "tools.bench.kafmoon.harness"

local work, topics, now = harness.work, harness.topics, harness.now
local keys, values = harness.records()
local KEY_COUNT = #keys

local delivered = 0

local function on_delivery(_, err)
  if not err then delivered = delivered + 1 end
end

local function by_last_byte(key, partition_count)
  return key:byte(-1) % partition_count
end

---@return table?
local function send_options()
  if work.on_delivery == 1 then return { on_delivery = on_delivery } end
  local headers = {}
  for i = 1, work.headers do
    headers[i] = { key = "header-" .. i, value = "0123456789abcdef" }
  end
  return headers[1] and { headers = headers }
end

local function new_producer()
  local client = harness.client()
  local partitioner = work.partitioner == 1 and by_last_byte or nil
  return client:producer { compression_type = work.codec, partitioner = partitioner }, client
end

local modes = {}

function modes.produce()
  local producer, client = new_producer()
  local options, topic_count, value_count, stride = send_options(), #topics, #values, work.stride
  for _, topic in ipairs(topics) do
    assert(producer:send(topic, keys[1], values[1], options))
  end
  assert(producer:flush())
  local total, topic, key, value = topic_count, 1, 1, 1
  local deadline = harness.start_clocks(total)
  while now() < deadline do
    for _ = 1, stride do
      assert(producer:send(topics[topic], keys[key], values[value], options))
      topic = topic == topic_count and 1 or topic + 1
      key = key == KEY_COUNT and 1 or key + 1
      value = value == value_count and 1 or value + 1
    end
    total = total + stride
  end
  assert(producer:flush())
  harness.stop_clocks(total)
  assert(work.on_delivery == 0 or delivered == total, "a callback did not run")
  harness.finish()
  client:close()
end

modes["round-trips"] = function()
  local producer, client = new_producer()
  local trips, count = {}, 0
  assert(producer:send_sync(topics[1], keys[1], values[1]))
  local deadline = harness.start_clocks(1)
  local began = now()
  while began < deadline do
    count = count + 1
    assert(producer:send_sync(topics[1], keys[count % KEY_COUNT + 1], values[count % #values + 1]))
    local ended = now()
    trips[count], began = (ended - began) * 1e6, ended
  end
  harness.stop_clocks(count + 1)
  table.sort(trips)
  harness.finish { p50_us = trips[math.ceil(count * 0.5)], p99_us = trips[math.ceil(count * 0.99)] }
  client:close()
end

function modes.first()
  harness.start_clocks(0)
  local producer, client = new_producer()
  assert(producer:send_sync(topics[1], keys[1], values[1]))
  harness.stop_clocks(1)
  harness.finish()
  client:close()
end

modes[work.mode]()
