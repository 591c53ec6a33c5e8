-- Writes records, loses a broker, retries under a Lua policy, and reads everything back.
--   luajit examples/demo.lua             on the built-in mock cluster
--   luajit examples/demo.lua HOST:PORT   on a real one, where it stops no broker
local kafka = require "kafmoon"

local COUNT = 3000

local mock = not arg[1] and assert(require("kafmoon.mock").cluster { brokers = 3 })
local client = kafka.client { bootstrap_servers = mock and mock.bootstrap_servers or arg[1] }
client:on("log", function() end) -- the policy below tells the story

local cluster, unreachable = client:metadata({}, 10)
if not cluster then
  io.stderr:write(unreachable .. "\n")
  os.exit(1)
end
print(("Connected to a cluster of %d brokers."):format(#cluster.brokers))

local function policy(failure)
  if not failure.error.retriable or failure.attempt > 10 then return nil end
  local seconds = 0.02 * 2 ^ failure.attempt
  print(("  retry in %.2f s after %s"):format(seconds, tostring(failure.error)))
  return seconds
end

local function write(topic)
  local producer = client:producer { retry = policy, compression_type = "lz4" }
  for number = 1, COUNT do
    assert(producer:send(topic, "key " .. number, "value " .. number))
    if number == COUNT / 2 and mock then
      assert(producer:flush())
      print("Stopping broker 2, half way through.")
      mock:stop_broker(2)
    end
  end
  assert(producer:close())
  print(("Wrote %d records to %s."):format(COUNT, topic))
end

local function read(topic)
  local consumer, seen, count = client:consumer { stop_at_end = true }, {}, 0
  consumer:subscribe { topic }
  for record in consumer:records() do
    assert(record.value == record.key:gsub("key", "value") and not seen[record.key])
    seen[record.key], count = true, count + 1
  end
  assert(count == COUNT, ("only %d records came back"):format(count))
  print(("Read back all %d records, each once."):format(count))
end

local admin, topic =
  client:admin(), ("kafmoon-demo-%d-%d"):format(os.time(), kafka.now() * 1e3 % 1e3)
assert(admin:create_topic(topic, { partitions = 3 }))
local ok, problem = pcall(function()
  write(topic)
  read(topic)
end)
assert(admin:delete_topic(topic))
assert(client:close())
assert(ok, tostring(problem))
