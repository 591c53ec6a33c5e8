local cjson = require "cjson"
local mock = require "kafmoon.mock"
local process = require "spec.support.process"

local function numbers(first, last)
  local lines = {}
  for number = first, last do
    lines[#lines + 1] = number .. "\n"
  end
  return table.concat(lines)
end

describe("the mock, to a client that is not ours", function()
  local cluster

  local function kcat(arguments, stdin)
    local argv = { "kcat", "-b", cluster.bootstrap_servers }
    for word in arguments:gmatch "%S+" do
      argv[#argv + 1] = word
    end
    return process.output(argv, { stdin = stdin, timeout = 60 })
  end

  local function read_back(options)
    return kcat("-C -e -q -t orders -p 0 -X fetch.wait.max.ms=10 " .. (options or ""))
  end

  before_each(function()
    cluster = assert(mock.cluster { brokers = 3 })
    cluster:create_topic("orders", { partitions = 3 })
  end)

  after_each(function()
    cluster:close()
  end)

  it("shows its brokers, leaders and replicas", function()
    cluster:stop_broker(2)
    local view = cjson.decode(kcat "-L -J")
    assert.equal(2, #view.brokers)
    local partition = view.topics[1].partitions[2]
    assert.same({ 3, 3, 2 }, { partition.leader, #partition.replicas, #partition.isrs })
  end)

  it("gives back what was written, in every codec", function()
    for i, codec in ipairs { "none", "gzip", "snappy", "lz4", "zstd" } do
      kcat("-P -t orders -p 0 -X compression.codec=" .. codec, numbers(i * 1000 - 999, i * 1000))
    end
    assert.equal(numbers(1, 5000), read_back())
    assert.equal(numbers(4991, 5000), read_back "-o -10")
  end)

  it("keeps one copy of each record when acknowledgements are lost", function()
    cluster:fail { api = "Produce", error = "DISCONNECTED", after = true }
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS_AFTER_APPEND", after = true }
    kcat(
      "-P -E -t orders -p 0 -X enable.idempotence=true -X batch.num.messages=10",
      numbers(1, 100)
    )
    assert.is_true(#cluster:requests "Produce" > 10)
    assert.equal(numbers(1, 100), read_back())
  end)

  it("sends it to the new leader", function()
    local remove
    remove = cluster:intercept("Produce", function()
      remove()
      cluster:move_leader("orders", 0, 3)
    end)
    kcat("-P -t orders -p 0", "moved\n")
    local requests = cluster:requests "Produce"
    assert.same({ 1, 3 }, { requests[1].node, requests[#requests].node })
    assert.equal("moved\n", read_back())
  end)
end)
