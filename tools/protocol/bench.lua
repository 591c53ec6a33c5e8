-- Times the codec on the smallest common exchange, and on replies of growing size.
local buffer = require "string.buffer"
local ffi = require "ffi"
local protocol = require "kafmoon.protocol"

local TOPIC_ID = "c2NyYXRjaC10b3BpYy1pZA"

local function best_time(repeats, fn)
  local best = math.huge
  for _ = 1, 5 do
    collectgarbage()
    local start = os.clock()
    for _ = 1, repeats do
      fn()
    end
    best = math.min(best, (os.clock() - start) / repeats)
  end
  return best
end

local function decoding(api, body)
  local out = buffer.new()
  api:encode_response(api.max_version, body, out)
  local bytes = out:tostring()
  local pointer = ffi.cast("const uint8_t *", bytes)
  return function()
    assert(api:decode_response(api.max_version, pointer, #bytes))
  end
end

local function time_produce()
  local api, out, splices = assert(protocol.api("Produce")), buffer.new(), {}
  local data = { index = 3, records = { chain = true, size = 170 } }
  local request = {
    acks = -1,
    timeout_ms = 30000,
    topic_data = { { topic_id = TOPIC_ID, partition_data = { data } } },
  }
  local encode = best_time(200000, function()
    splices.count = 0
    api:encode_request(api.max_version, request, out:reset(), splices)
  end)
  local result = { index = 3, base_offset = 123456789, log_start_offset = 0 }
  local response = { responses = { { topic_id = TOPIC_ID, partition_responses = { result } } } }
  local decode = best_time(200000, decoding(api, response))
  print(
    ("  Produce, one partition: encode %.0f ns, decode %.0f ns"):format(encode * 1e9, decode * 1e9)
  )
end

local function time_metadata(count)
  local topics = {}
  for i = 0, count - 1 do
    if i % 50 == 0 then
      table.insert(topics, { name = "topic-" .. i, topic_id = TOPIC_ID, partitions = {} })
    end
    local nodes = { 1, 2, 3 }
    local partition = { partition_index = i % 50, replica_nodes = nodes, isr_nodes = nodes }
    table.insert(topics[#topics].partitions, partition)
  end
  local seconds = best_time(2, decoding(protocol.api("Metadata"), { topics = topics }))
  print(("  Metadata, %d partitions: decode %.1f ms"):format(count, seconds * 1e3))
end

print(jit.status() and "With the JIT compiler" or "In the interpreter")
time_produce()
for _, count in ipairs { 5000, 50000, 200000 } do
  time_metadata(count)
end
