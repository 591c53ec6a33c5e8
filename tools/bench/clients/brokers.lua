-- What the clients are measured against, and its own count of the records.
local drivers = require "tools.bench.clients.drivers"
local eventually = require "spec.support.eventually"
local free_port = require "spec.support.free_port"
local List = require "pl.List"
local process = require "spec.support.process"
local program = require "tools.bench.program"
local real = require "spec.support.kafka"
local shape = require "tools.bench.clients.shape"
local tablex = require "pl.tablex"

local PRELOADED_BYTES = { consume = 600e6, join = 1 }

---@class bench.Broker
---@field arguments table<string, any> what a driver needs to reach it
---@field counts fun(): table<string, number> `produced`, and from the sink what its main.c prints
---@field close fun()
---@field warm_ups? integer

---@type table<string, fun(work: table<string, any>): bench.Broker>
local brokers = {}

function brokers.sink(work)
  local port = free_port()
  local argv = List { "taskset", "-c", program.SERVER_CPU, program.build "sink" }
  local child = process.spawn(argv:extend(shape.arguments(work, { port = port })), { stdin = true })
  local function counts()
    child:write "\n"
    return program.next_figures(child, 60)
  end
  counts() -- it answers once it listens
  return {
    arguments = { address = "127.0.0.1:" .. port, topic = "bench", limit = 1e13 },
    counts = counts,
    close = function()
      child:close_stdin()
      child:wait()
    end,
  }
end

function brokers.kafka(work)
  assert(work.topics == 1 and work.tls == 0 and work.delay_ms == 0, "only the sink does that")
  local properties = {
    ["num.partitions"] = work.partitions,
    ["log.segment.bytes"] = 32 * 2 ^ 20,
    -- What the producers write goes at once, which bounds the disk that a row needs.
    ["log.retention.bytes"] = PRELOADED_BYTES[work.mode] and -1 or 0,
    ["log.retention.check.interval.ms"] = 1000,
    ["log.initial.task.delay.ms"] = 0,
    ["log.segment.delete.delay.ms"] = 0,
    -- A transaction that follows another at once would be held back for 20 ms.
    ["add.partitions.to.txn.retry.backoff.ms"] = 1,
    ["socket.receive.buffer.bytes"] = -1,
    ["socket.send.buffer.bytes"] = -1,
  }
  local cluster = real.start { full_jit = true, properties = properties }
  local arguments = { address = cluster.bootstrap_servers, topic = "bench" }
  local query = List { "kcat", "-b", arguments.address, "-Q" }
  for partition = 0, work.partitions - 1 do
    query:extend { "-t", ("bench-1:%d:-1"):format(partition) }
  end
  local function counts()
    local produced = 0
    for offset in process.output(query):gmatch "offset (%d+)" do
      produced = produced + tonumber(offset)
    end
    return { produced = produced }
  end

  process.output { "kcat", "-b", arguments.address, "-L", "-t", "bench-1" } -- creates it
  eventually(function()
    return pcall(counts)
  end)
  arguments.limit = 0
  while arguments.limit * work.value_bytes < (PRELOADED_BYTES[work.mode] or 0) do
    local load = tablex.update(
      tablex.update(tablex.copy(work), arguments),
      { mode = "produce", seconds = work.mode == "join" and 0.001 or 1, roomy = 0 }
    )
    drivers.librdkafka().run(load, program.ALL_CPUS)
    arguments.limit = counts().produced
  end
  return {
    arguments = arguments,
    counts = counts,
    warm_ups = 4,
    close = function()
      cluster:close()
    end,
  }
end

return brokers
