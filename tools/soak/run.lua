-- Produces and consumes on real Kafka, losing every connection in each round, and fails if memory
-- or descriptors grow.
local files = require "spec.support.files"
local kafka = require "kafmoon"
local lfs = require "lfs"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local ROUNDS, RECORDS_A_ROUND, SAMPLES = tonumber(arg[1]), 10000, 10
local TOLERATED_MEGABYTES = 8
local CONNECTIONS = 2 -- which may be down when a sample is taken

local cluster = real.start { full_jit = true }
local topic = cluster:topic()
local client = kafka.client {
  bootstrap_servers = cluster.bootstrap_servers,
  reconnect_backoff_ms = 1,
  retry_backoff_ms = 1,
}
client:on("log", function() end)
local producer = client:producer { compression_type = "lz4" }
local consumer = client:consumer { fetch_max_wait_ms = 10 }
consumer:subscribe { topic }

local sent, received = 0, 0

local function round()
  for i = 1, RECORDS_A_ROUND do
    assert(producer:send(topic, nil, "record " .. i % 10))
  end
  sent = sent + RECORDS_A_ROUND
  kafka.sleep(math.random() * 0.006) -- so that some rounds lose a request in flight
  assert(client:disconnect(1))
  assert(producer:flush())
  while received < sent do
    for record in assert(consumer:poll(1)):records() do
      received = received + 1
      assert(record.offset == received - 1 and record.value == "record " .. received % 10)
    end
  end
end

---@return { megabytes: number, descriptors: integer }
local function sample()
  local descriptors = 0
  for name in lfs.dir "/proc/self/fd" do
    descriptors = descriptors + (tonumber(name) and 1 or 0)
  end
  local megabytes = files.read("/proc/self/status"):match "VmRSS:%s*(%d+)" / 1024
  local line = "%11d records %6d connections %6.1f MB %3d descriptors"
  print(line:format(received, client:stats().connects, megabytes, descriptors))
  return { megabytes = megabytes, descriptors = descriptors }
end

local samples = {}
for i = 1, SAMPLES do
  for _ = 1, ROUNDS / SAMPLES do
    round()
  end
  samples[i] = sample()
end
assert(client:close())

local query = { "kcat", "-Q", "-b", cluster.bootstrap_servers, "-t", topic .. ":0:-1" }
local in_log = tonumber(process.output(query):match "offset (%d+)")
cluster:close()

local warm, last = samples[2], samples[SAMPLES]
assert(in_log == sent, ("kcat counts %d records of %d"):format(in_log, sent))
assert(last.megabytes <= warm.megabytes + TOLERATED_MEGABYTES, "memory grew")
assert(last.descriptors <= warm.descriptors + CONNECTIONS, "descriptors grew")
print "Memory and descriptors stayed flat."
