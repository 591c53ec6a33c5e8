-- kafmoon beside the other clients. clients/shape.lua says what each setting of the work means.
local loading = require "tools.bench.clients.loading"
local open = require "tools.bench.clients.session"
local tablex = require "pl.tablex"

local KIB, KB = 1024, 1000
-- Those that no headline row has at 300 B.
local CODECS = { produce = { "gzip", "snappy", "lz4", "zstd" }, consume = { "gzip", "snappy" } }

local rows, group = {}, {}

---@param name string its first word is the mode, unless the work gives one
---@param title string
---@param work table<string, any>
---@param target? number
---@param metric? string
---@return bench.ClientRow
local function row(name, title, work, target, metric)
  work.mode = work.mode or name:match "^%a+"
  local fields = { name = name, title = title, work = work, target = target or 1, open = open }
  fields.metric = metric or "per_cpu"
  fields.contenders = { "kafmoon", "librdkafka", "franz-go", "java" }
  table.insert(rows, tablex.update(fields, group))
  return fields
end

group = { group = "Against the sink", headline = true }
row("produce-100", "Produce 100 B", {}, 5)
row("produce-1k", "Produce 1 KiB", { value_bytes = KIB }, 2.5)
row("produce-100-lz4", "Produce 100 B, lz4", { codec = "lz4" }, 3)
row("produce-1k-zstd", "Produce 1 KiB, zstd", { value_bytes = KIB, codec = "zstd" }, 1.4)
row("produce-100-tls", "Produce 100 B, TLS", { tls = 1 }, 3)
row("consume-100", "Consume 100 B in place", {}, 4)
row("consume-1k", "Consume 1 KiB in place", { value_bytes = KIB }, 2.5)
row("consume-100-strings", "Consume 100 B, a Lua string for each value", { strings = 1 }, 1.3)
row("consume-300-lz4", "Consume 300 B, lz4", { value_bytes = 300, codec = "lz4" })
row("consume-300-zstd", "Consume 300 B, zstd", { value_bytes = 300, codec = "zstd" })
row("round-trips", "One acknowledged record at a time", { mode = "round-trips" }, 2)
row("memory", "Peak memory, producing 100 B", { mode = "produce" }, 1, "memory")
row("first", "First acknowledgement after start", {}, 1, "time")

group = { group = "Against Apache Kafka", headline = true }
row("produce-100-kafka", "Produce 100 B to Kafka", { broker = "kafka" }, 1, "rate")
row("consume-100-kafka", "Consume 100 B from Kafka", { broker = "kafka" }, 1, "rate")
group.headline = false
row(
  "round-trips-kafka",
  "One record at a time to Kafka",
  { mode = "round-trips", broker = "kafka" }
)
local small = { transaction_records = 10, partitions = 1, broker = "kafka" }
row("transactions-kafka", "Transactions of 10 records", small, 1, "rate")
row("join-kafka", "Join a new group and get its first record", { broker = "kafka" }, 1, "time")

for _, mode in ipairs { "produce", "consume" } do
  local verb = mode:gsub("^.", string.upper)
  local function shape(name, title, work)
    row(mode .. "-" .. name, verb .. " " .. title, work)
  end
  group = { group = verb .. ": other shapes" }
  shape("10", "10 B", { value_bytes = 10 })
  shape("300", "300 B", { value_bytes = 300 })
  shape("10k", "10 KB", { value_bytes = 10 * KB })
  shape("900k", "900 KB", { value_bytes = 900 * KB })
  shape("partitions-1", "100 B, 1 partition", { partitions = 1 })
  shape("partitions-100", "100 B, 100 partitions", { partitions = 100 })
  shape("partitions-5000", "100 B, 5,000 partitions", { partitions = 5000, batch_records = 16 })
  shape("topics-500", "100 B, 500 topics", { topics = 500, partitions = 1, batch_records = 128 })
  shape("headers", "100 B, three headers", { headers = 3 })
  for _, codec in ipairs(CODECS[mode]) do
    shape("300-" .. codec, "300 B, " .. codec, { value_bytes = 300, codec = codec })
  end
  if mode == "produce" then
    shape("on-delivery", "100 B, a callback for each record", { on_delivery = 1 })
    shape("partitioner", "100 B, the user's partitioner", { partitioner = 1 })
    shape("single", "300 B, one record a batch", { value_bytes = 300, single = 1 })
    row("transactions", "Produce 100 B, transactions of 10", { transaction_records = 10 })
  else
    shape("single", "100 B, one record a batch", { batch_records = 1 })
    shape("100-tls", "100 B, TLS", { tls = 1 })
  end
  shape("heap", "100 B, a 200 MB Lua heap", { heap_mb = 200 })
  shape("no-jit", "100 B, the JIT off", { jit = 0 })
  shape("delay", "100 B, 20 ms away", { delay_ms = 20 })
end

group = { group = "Requests, tasks and start-up", unit = "requests/s" }
row("requests", "Raw requests, one at a time", {}, 1, "rate")
group.unit = "replies per CPU-second"
row("requests-5000", "A Metadata reply with 5,000 partitions", { topics = 50, partitions = 100 })
row("requests-50000", "A Metadata reply with 50,000 partitions", { topics = 500, partitions = 100 })
-- Of the peers, only Go has light tasks.
group.contenders = { "kafmoon", "franz-go" }
row("requests-tasks", "Raw requests from 100 tasks", { tasks = 100 })
group.unit = nil
row("tasks-1000", "1,000 tasks, each waiting for its record", { tasks = 1000 })
row("tasks-10000", "10,000 tasks, each waiting for its record", { tasks = 10000 })
group.contenders = nil
row("load", "Start a process and load the client", {}, 1, "time").open = loading

return rows
