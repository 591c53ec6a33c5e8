-- A member of a consumer group. On SIGTERM or Ctrl-C it finishes the record in hand, commits, and
-- leaves the group, so that another member takes over at once and repeats nothing.
--
--   luajit examples/consumer.lua BROKERS TOPIC GROUP
local kafka = require "kafmoon"

local brokers, topic, group = arg[1], arg[2], arg[3]
assert(group, "usage: consumer.lua BROKERS TOPIC GROUP")

---@param record kafmoon.Record
local function handle(record)
  kafka.sleep(0.01) -- your work goes here; heartbeats go on while it waits
  print(("handled %s/%d at offset %d"):format(record.topic, record.partition, record.offset))
  io.flush()
end

local client = kafka.client { bootstrap_servers = brokers }
local consumer = client:consumer { group_id = group }

for _, signal in ipairs { "TERM", "INT" } do
  kafka.on_signal(signal, function()
    consumer:stop()
  end)
end

assert(consumer:subscribe { topic })
for record in consumer:records() do
  handle(record)
end
assert(consumer:close())
client:close()
