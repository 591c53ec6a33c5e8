local Link = require "spec.support.mock_link"
local batch = require "kafmoon.batch"
local codes = require "kafmoon.mock.codes"
local eventually = require "spec.support.eventually"
local log = require "kafmoon.log"
local mock = require "kafmoon.mock"
local runtime = require "kafmoon.runtime"

local RECORDS = batch.encode { { value = "a" } }

describe("the mock cluster", function()
  local cluster, link

  local function written()
    return cluster:partition("orders", 0).end_offset
  end

  before_each(function()
    cluster = assert(mock.cluster { brokers = 2 })
    cluster:create_topic("orders", { partitions = 3 })
    link = Link.open(cluster, 1)
  end)

  after_each(function()
    cluster:close()
  end)

  it("fails as many requests as asked, and carries none of them out", function()
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS", times = 2, message = "why" }
    assert.equal(codes.NOT_ENOUGH_REPLICAS, link:produce(RECORDS).error_code)
    assert.equal("why", link:produce(RECORDS).error_message)
    assert.equal(0, link:produce(RECORDS).base_offset)
  end)

  it("fails only the named node and partition, until the fault is withdrawn", function()
    cluster:fail { api = "Produce", error = 2, node = 2 }
    local withdraw = cluster:fail { api = "Produce", error = 7, partition = 2, times = math.huge }
    assert.equal(0, link:produce(RECORDS, 0).error_code)
    assert.equal(7, link:produce(RECORDS, 2).error_code)
    withdraw()
    assert.equal(0, link:produce(RECORDS, 2).error_code)
  end)

  it("loses an acknowledgement", function()
    cluster:fail { api = "Produce", error = "DISCONNECTED", after = true }
    assert.same({ nil, "closed" }, { link:produce(RECORDS) })
    assert.equal(1, written())
  end)

  it("swallows a request, and those behind it", function()
    cluster:fail { api = "Metadata", error = "TIMED_OUT" }
    link:send("Metadata", {})
    link:send("Produce", Link.produce_request(RECORDS), 12)
    eventually(function()
      return cluster:requests("Metadata")[1]
    end)
    assert(Link.open(cluster, 1):ask("Metadata", {}))
    assert.is_true(link:is_silent())
    assert.equal(0, written())
  end)

  it("runs interceptors in order, around the handler, until they are removed", function()
    local remove = cluster:intercept("*", function(_, context)
      local response = context:handle()
      response.cluster_id = response.cluster_id .. " outer"
    end)
    cluster:intercept("Metadata", function()
      return { cluster_id = "inner" }
    end)
    assert.equal("inner outer", link:ask("Metadata", {}).cluster_id)
    remove()
    assert.equal("inner", link:ask("Metadata", {}).cluster_id)
  end)

  it("keeps replies in order behind a delayed one", function()
    cluster:intercept("Produce", function(_, context)
      context:delay(0.05)
      context:throttle(9)
    end)
    local started = runtime.now()
    link:send("Produce", Link.produce_request(RECORDS), 12)
    link:send("Metadata", {})
    assert.equal(9, link:receive().throttle_time_ms)
    assert.is_true(runtime.now() - started >= 0.05)
    assert.equal(2, #link:receive().brokers)
  end)

  it("lets an interceptor fail or corrupt a reply", function()
    cluster:intercept("Produce", function(_, context)
      context:fail "CORRUPT_MESSAGE"
    end)
    cluster:intercept("Metadata", function(_, context)
      context:corrupt()
    end)
    assert.equal(codes.CORRUPT_MESSAGE, link:produce(RECORDS).error_code)
    assert.equal(0, written())
    assert.matches("cut short", select(2, link:ask("Metadata", {})))
  end)

  it("serves an API that it lacks once that is intercepted", function()
    assert.same({ nil, "closed" }, { Link.open(cluster, 1):ask("Heartbeat", {}) })
    cluster:intercept("Heartbeat", function(request)
      return { error_code = request.generation_id }
    end)
    assert.equal(27, link:ask("Heartbeat", { generation_id = 27 }).error_code)
  end)

  it("logs an interceptor that raises, and closes only that connection", function()
    local write = stub(log, "write")
    finally(function()
      write:revert()
    end)
    cluster:intercept("Produce", function()
      error "broken"
    end)
    assert.same({ nil, "closed" }, { Link.open(cluster, 1):produce(RECORDS) })
    assert.matches("broken", write.calls[1].vals[2])
    assert(link:ask("Metadata", {}))
  end)

  it("remembers requests", function()
    link:ask("Metadata", {})
    link:produce(RECORDS)
    local entry = cluster:requests("Produce")[1]
    assert.same(
      { 2, 12, 1, "link" },
      { #cluster:requests(), entry.version, entry.node, entry.client_id }
    )
    assert.equal(RECORDS, entry.request.topic_data[1].partition_data[1].records)
  end)

  it("names a mistake at the caller's line", function()
    for expected, mistake in pairs {
      ['"brokers"'] = { mock.cluster, { broker = 3 } },
      ['"Produce"'] = { cluster.intercept, cluster, "Prodcue", print },
      ['"NOT_CONTROLLER"'] = { cluster.fail, cluster, { api = "Fetch", error = "NOT_CONTROLER" } },
      ["from 1 to 2"] = { cluster.stop_broker, cluster, 3 },
      ["from 0 to 2"] = { cluster.move_leader, cluster, "orders", 3, 1 },
    } do
      local _, message = pcall(unpack(mistake))
      assert.matches("faults_spec.lua:%d+: .*" .. expected, message)
    end
  end)
end)
