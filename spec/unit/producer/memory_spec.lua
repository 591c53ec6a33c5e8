local kafka = require "kafmoon"
local producing = require "spec.support.producing"

local VALUE = ("x"):rep(100)

describe("a producer's buffer", function()
  after_each(producing.clean_up)

  local function fill(producer, options)
    for count = 0, 1e6 do
      local accepted, err = producer:send("t", tostring(count), VALUE, options)
      if not accepted then return count, err end
    end
    error "the buffer never filled"
  end

  local function stalled(partitions, options)
    local cluster = producing.cluster { partitions = partitions }
    local producer = producing.producer(cluster, options)
    assert(producer:send_sync("t", nil, "first"))
    return producer, producing.hold(cluster, "Produce"), cluster
  end

  it("makes send wait for max_block_ms when it is full, and then says why", function()
    local producer, release, cluster = stalled(1, { buffer_memory = 2 ^ 20, max_block_ms = 50 })
    local count, err = fill(producer)
    assert.equal("BUFFER_FULL", err.name)
    assert.matches("waiting for an answer from broker 1", err.message)
    assert.is_true(count * #VALUE > 2 ^ 19 and count * #VALUE < 2 ^ 20)
    release()
    assert(producer:flush())
    assert.equal(count + 1, cluster:partition("t", 0).end_offset)
  end)

  it("lets send go on as soon as there is room", function()
    local cluster = producing.cluster()
    local producer = producing.producer(cluster, { buffer_memory = 4096, linger_ms = 100000 })
    producing.send_numbers(producer, 1, 5000)
    assert(producer:flush())
    assert.same(producing.numbers(1, 5000), producing.values(cluster))
  end)

  it("refuses at once where waiting is impossible", function()
    local producer = stalled(1, { buffer_memory = 2 ^ 16 })
    local _, _, err = require("kafmoon.runtime").protect("a hook", fill, producer)
    assert.equal("BUFFER_FULL", err.name)
    assert.matches("cannot wait", err.message)
  end)

  it("tells send_sync that a record which found no room was not written", function()
    local producer = stalled(1, { buffer_memory = 2 ^ 16, max_block_ms = 0 })
    fill(producer)
    local err = producing.failure(producer:send_sync("t", nil, VALUE:rep(9), { timeout = 0.01 }))
    assert.same({ "BUFFER_FULL", false }, { err.name, err.maybe_applied })
  end)

  it("is shared well among 5,000 partitions", function()
    local limit = 16 * 2 ^ 20
    local producer, release = stalled(5000, { buffer_memory = limit, max_block_ms = 0 })
    local count = fill(producer)
    assert.is_true(producer.session.engine.accumulator.memory <= limit)
    assert.is_true(count * #VALUE > limit / 6, count)
    release()
    assert(producer:flush())
    assert.equal(0, producer.session.engine.accumulator.memory)
  end)

  it("keeps little beside it for on_delivery", function()
    local limit, delivered = 8 * 2 ^ 20, 0
    local producer, release = stalled(1, { buffer_memory = limit, max_block_ms = 0 })
    local function on_delivery()
      delivered = delivered + 1
    end
    local function fill_alone() -- the mock, which shares the heap, reads nothing meanwhile
      collectgarbage()
      local before = collectgarbage "count"
      local count = fill(producer, { on_delivery = on_delivery })
      collectgarbage()
      return count, (collectgarbage "count" - before) * 1024
    end
    local _, count, growth = require("kafmoon.runtime").protect("a hook", fill_alone)
    assert.is_true(growth < limit / 4, growth)
    release()
    assert(producer:flush())
    assert.equal(count, delivered)
  end)

  it("is released by a cancelled sender without losing what was accepted", function()
    local producer, release, cluster = stalled(1, { buffer_memory = 2 ^ 16 })
    local accepted = 0
    local task = kafka.spawn(function()
      while producer:send("t", nil, VALUE) do
        accepted = accepted + 1
      end
    end)
    kafka.sleep(0.05)
    task:cancel()
    task:wait()
    release()
    assert(producer:flush())
    assert.equal(accepted + 1, cluster:partition("t", 0).end_offset)
  end)
end)
