local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local producing = require "spec.support.producing"

local failure, numbers, values = producing.failure, producing.numbers, producing.values

describe("a record that cannot be delivered", function()
  local cluster

  before_each(function()
    cluster = producing.cluster { max_message_bytes = 5000 }
  end)
  after_each(producing.clean_up)

  local function refuse_next()
    cluster:fail { api = "Produce", error = "TOPIC_AUTHORIZATION_FAILED" }
  end

  for _, codec in ipairs { "none", "zstd" } do
    it("reaches on_error whole, with compression " .. codec, function()
      local calls = {}
      local producer = producing.producer(cluster, {
        compression_type = codec,
        on_error = function(records, err)
          table.insert(calls, { records, err.name, err.maybe_applied })
        end,
      })
      refuse_next()
      assert(producer:send("t", "k", "v", { headers = { a = "b" }, timestamp_ms = 5, tag = 17 }))
      assert(producer:flush())
      local record = { topic = "t", partition = 0, key = "k", value = "v", timestamp_ms = 5 }
      record.headers, record.tag = { { key = "a", value = "b" } }, 17
      assert.same({ { { record }, "TOPIC_AUTHORIZATION_FAILED", false } }, calls)
    end)
  end

  it("reaches on_delivery with the error", function()
    local producer, seen = producing.producer(cluster), nil
    refuse_next()
    local function on_delivery(record, err)
      seen = { record.value, err.name }
    end
    assert(producer:send("t", nil, "v", { on_delivery = on_delivery }))
    assert(producer:flush())
    assert.same({ "v", "TOPIC_AUTHORIZATION_FAILED" }, seen)
  end)

  it("is logged without a callback, and each of several overlapping flushes returns it", function()
    local producer = producing.producer(cluster)
    refuse_next()
    producing.send_numbers(producer, 1, 3)
    local function flush()
      return failure(producer:flush())
    end
    for _, err in ipairs(kafka.wait_all { kafka.spawn(flush), kafka.spawn(flush) }) do
      assert.equal("TOPIC_AUTHORIZATION_FAILED", err.name)
      assert.matches("3 records were not delivered: broker 1 at 127.0.0.1:", err.message)
    end
    assert.matches("3 records for t could not be delivered", producing.logged)
    assert(producer:flush())
  end)

  it("is returned by a close that comes much later", function()
    local producer, client = producing.producer(cluster)
    refuse_next()
    assert(producer:send("t", nil, "v"))
    eventually(function()
      return producing.logged:find "could not be delivered"
    end)
    assert(producer:send_sync("t", nil, "later"))
    assert.equal("TOPIC_AUTHORIZATION_FAILED", failure(client:close()).name)
  end)

  it("is returned by flush when on_error raises", function()
    local producer = producing.producer(cluster, { on_error = error })
    refuse_next()
    assert(producer:send("t", nil, "v"))
    assert.equal("TOPIC_AUTHORIZATION_FAILED", failure(producer:flush()).name)
  end)

  for _, ending in ipairs { "flush", "close" } do
    it(("has its dead letter delivered before %s returns"):format(ending), function()
      local producer
      producer = producing.producer(cluster, {
        on_error = function(records)
          assert(producer:send("dead", nil, records[1].value))
        end,
      })
      refuse_next()
      assert(producer:send("t", nil, "v"))
      assert(producer[ending](producer))
      assert.same({ "v" }, values(cluster, "dead"))
    end)
  end

  it("is still reported when send_sync has stopped waiting for it", function()
    local producer, release = producing.producer(cluster), producing.hold(cluster, "Produce")
    refuse_next()
    local err = failure(producer:send_sync("t", nil, "v", { timeout = 0.05 }))
    assert.same({ "WAIT_TIMED_OUT", true }, { err.name, err.maybe_applied })
    assert.matches("may yet be written", err.message)
    release()
    assert.equal("TOPIC_AUTHORIZATION_FAILED", failure(producer:flush()).name)
  end)

  it("is still reported when the task that waited for it was cancelled", function()
    local producer, release = producing.producer(cluster), producing.hold(cluster, "Produce")
    refuse_next()
    local task = kafka.spawn(producer.send_sync, producer, "t", nil, "v")
    kafka.sleep(0)
    task:cancel()
    assert.equal("CANCELLED", failure(task:wait()).name)
    release()
    assert.equal("TOPIC_AUTHORIZATION_FAILED", failure(producer:flush()).name)
  end)

  it("goes to on_error when close runs out of time", function()
    local failed
    local producer = producing.producer(cluster, {
      on_error = function(records, err)
        failed = { #records, err.maybe_applied }
      end,
    })
    producing.hold(cluster, "Produce")
    producing.send_numbers(producer, 1, 2)
    eventually(function()
      return cluster:requests("Produce")[1]
    end)
    assert.matches("closed with 2 records not acknowledged", failure(producer:close(0.01)).message)
    assert.same({ 2, true }, failed)
  end)

  it("is refused at once if it is larger than a request, or its topic is invalid", function()
    local producer = producing.producer(cluster)
    local err = failure(producer:send("t", nil, ("x"):rep(2 ^ 20)))
    assert.equal("MESSAGE_TOO_LARGE", err.name)
    assert.matches("max_request_size", err.message)
    for _, name in ipairs { "", ".", "a b", "a\n", ("x"):rep(250) } do
      assert.equal("INVALID_TOPIC_EXCEPTION", failure(producer:send(name, nil, "v")).name)
    end
    assert(producer:send_sync("t", nil, "v"))
  end)

  it("fails alone if it is too large for the broker, and its batch is split", function()
    local failed = {}
    local producer = producing.producer(cluster, {
      on_error = function(records, err)
        table.insert(failed, { #records, records[1].tag, err.name })
      end,
    })
    producing.send_numbers(producer, 1, 2000)
    assert(producer:send("t", nil, ("x"):rep(6000), { tag = "large" }))
    producing.send_numbers(producer, 2001, 3999)
    assert.equal(3999, assert(producer:send_sync("t", nil, "4000")).offset)
    assert(producer:flush())
    assert.same({ { 1, "large", "MESSAGE_TOO_LARGE" } }, failed)
    assert.same(numbers(1, 4000), values(cluster))
  end)

  it("fails alone if its partition does not exist", function()
    local producer = producing.producer(cluster)
    for round = 1, 2 do
      assert(producer:send("t", nil, tostring(round)))
      local err = failure(producer:send_sync("t", nil, "v", { partition = 7 }))
      assert.matches("has 1 partitions, so none with the number 7", err.message)
    end
    assert(producer:flush())
    assert.same(numbers(1, 2), values(cluster))
  end)

  it("names the missing topic when its time is over, and holds up no other", function()
    local options = { allow_auto_create_topics = false, delivery_timeout_ms = 1000 }
    local producer = producing.producer(cluster, options)
    local missing = kafka.spawn(producer.send_sync, producer, "missing", nil, "v")
    assert(producer:send_sync("t", nil, "v"))
    local err = failure(missing:wait())
    assert.same({ "TIMED_OUT", false }, { err.name, err.maybe_applied })
    assert.equal("UNKNOWN_TOPIC_OR_PARTITION", err.cause.name)
  end)

  it("fails at once if its topic is forbidden", function()
    cluster:fail { api = "Metadata", error = "TOPIC_AUTHORIZATION_FAILED", topic = "t", times = 99 }
    local err = failure(producing.producer(cluster):send_sync("t", nil, "v", { timeout = 30 }))
    assert.equal("TOPIC_AUTHORIZATION_FAILED", err.name)
  end)

  it("fails at once if the cluster refuses a producer id", function()
    cluster:fail { api = "InitProducerId", error = "CLUSTER_AUTHORIZATION_FAILED" }
    local producer = producing.producer(cluster)
    assert.equal("CLUSTER_AUTHORIZATION_FAILED", failure(producer:send_sync("t", nil, "a")).name)
    assert(producer:send_sync("t", nil, "b"))
  end)

  it("names the broker that cannot be reached", function()
    local producer = producing.producer(cluster, { delivery_timeout_ms = 500 })
    cluster:stop_broker(1)
    local err = failure(producer:send_sync("t", nil, "v"))
    assert.matches(cluster.bootstrap_servers, err.message, 1, true)
    assert.matches("refused", err.message)
    assert.is_false(err.maybe_applied)
  end)
end)
