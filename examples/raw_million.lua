-- Writes a million records with raw, pipelined Produce requests, and reads them back with Fetch.
--
--   luajit examples/raw_million.lua BROKERS TOPIC [RECORDS]
--
-- It creates the topic if need be. client:producer() and client:consumer() do all this for
-- you, with retries.
local kafka = require "kafmoon"

local brokers, topic, total = arg[1], arg[2], tonumber(arg[3] or 1e6)
assert(brokers and topic and total, "usage: raw_million.lua BROKERS TOPIC [RECORDS]")

local RECORDS_PER_BATCH, PIPELINE = 4000, 5
local VALUE = ("kafmoon "):rep(13):sub(1, 100)

local client = kafka.client { bootstrap_servers = brokers }
assert(client:admin():create_topic(topic, { partitions = 1, if_not_exists = true }))
local to_leader = { leader = { topic, 0 }, check = true }

---@param what string
---@param work fun()
local function measure(what, work)
  local started = os.clock()
  work()
  print(("%s %d records, %.0f per CPU-second"):format(what, total, total / (os.clock() - started)))
end

local first_offset

local function write()
  local in_flight, failure = 0, nil
  local function on_response(response, err)
    in_flight, failure = in_flight - 1, failure or err
    if err then return end
    first_offset = first_offset or response.responses[1].partition_responses[1].base_offset
  end
  local function wait_until_at_most(requests)
    while in_flight > requests do
      client:poll(0.001)
    end
    assert(not failure, failure)
  end

  local records = {}
  for first = 0, total - 1, RECORDS_PER_BATCH do
    for i = 1, RECORDS_PER_BATCH do
      local record = first + i <= total and (records[i] or { value = VALUE }) or nil
      if record then record.key = ("%d"):format(first + i - 1) end
      records[i] = record
    end
    local partition = { index = 0, records = kafka.batch.encode(records) }
    local data = { { name = topic, partition_data = { partition } } }
    wait_until_at_most(PIPELINE - 1)
    client:send(
      "Produce",
      { acks = -1, timeout_ms = 30000, topic_data = data },
      to_leader,
      on_response
    )
    in_flight = in_flight + 1
  end
  wait_until_at_most(0)
end

local function read()
  local offset, count = first_offset, 0
  while count < total do
    local partition = { partition = 0, fetch_offset = offset, partition_max_bytes = 1e6 }
    local topics = { { topic = topic, partitions = { partition } } }
    local request = { max_wait_ms = 500, min_bytes = 1, topics = topics }
    local response = assert(client:request("Fetch", request, to_leader))
    local bytes = response.responses[1].partitions[1].records
    local records = assert(kafka.batch.decode(bytes, { offset = offset }))
    for _, record in ipairs(records) do
      assert(tonumber(record.key) == count and record.value == VALUE, "a record came back changed")
      count = count + 1
    end
    offset = records.next_offset or offset
  end
end

measure("wrote", write)
measure("read", read)
client:close()
