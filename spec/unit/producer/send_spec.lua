local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local producing = require "spec.support.producing"

local failure, numbers, values = producing.failure, producing.numbers, producing.values

describe("a producer", function()
  local cluster

  before_each(function()
    cluster = producing.cluster()
  end)
  after_each(producing.clean_up)

  it("does no I/O until it is given a record", function()
    assert(producing.producer(cluster):flush())
    kafka.sleep(0.02)
    assert.same({}, cluster:requests())
  end)

  it("answers send_sync with where and when the record was written", function()
    local producer = producing.producer(cluster)
    assert(producer:send("t", nil, "first"))
    local ack = assert(producer:send_sync("t", "k", "v", { timestamp_ms = 1234 }))
    assert.same({ topic = "t", partition = 0, offset = 1, timestamp_ms = 1234 }, ack)
  end)

  it("keeps null, empty and binary keys and values apart", function()
    local producer = producing.producer(cluster)
    assert(producer:send("t", nil, ""))
    assert(producer:send("t", "", nil))
    assert(producer:send("t", kafka.null, kafka.null, { on_delivery = function() end }))
    assert(producer:send_sync("t", "\0\255", "a\0b"))
    local pairs_read = {}
    for i, record in ipairs(producing.records(cluster)) do
      pairs_read[i] = { key = record.key, value = record.value }
    end
    assert.same(
      { { value = "" }, { key = "" }, {}, { key = "\0\255", value = "a\0b" } },
      pairs_read
    )
  end)

  it("copies a value from a string.buffer", function()
    local producer, value = producing.producer(cluster), require("string.buffer").new()
    local seen = {}
    local options = {
      on_delivery = function(record)
        table.insert(seen, record.value)
      end,
    }
    assert(producer:send("t", nil, value, options))
    assert(producer:send("t", nil, value:put "a", options))
    assert(producer:send("t", nil, value:put "b"))
    assert(producer:flush())
    assert.same({ "", "a", "ab" }, values(cluster))
    assert.same({ "", "a" }, seen)
  end)

  it("takes headers as a list with repeats, or as a map", function()
    local producer = producing.producer(cluster)
    local list =
      { { key = "b", value = "1" }, { key = "a", value = kafka.null }, { key = "b", value = "" } }
    assert(producer:send("t", nil, "v", { headers = list }))
    assert(producer:send_sync("t", nil, "v", { headers = { trace = "abc" } }))
    local records = producing.records(cluster)
    assert.same(list, records[1].headers)
    assert.same({ { key = "trace", value = "abc" } }, records[2].headers)
  end)

  it("stamps a record with the time of send", function()
    local before = os.time()
    assert(producing.producer(cluster):send_sync("t", nil, "v"))
    local seconds = producing.records(cluster)[1].timestamp_ms / 1000
    assert.is_true(seconds >= before and seconds <= os.time() + 2)
  end)

  it("sends after the linger without a flush", function()
    local producer = producing.producer(cluster)
    for count = 1, 2 do
      assert(producer:send("t", nil, "v"))
      eventually(function()
        return #values(cluster) == count
      end)
    end
  end)

  it("does not linger in send_sync, yet concurrent calls share a batch", function()
    local producer = producing.producer(cluster, { linger_ms = 100000 })
    assert(producer:send_sync("t", nil, "0", { timeout = 30 }))
    local tasks = {}
    for i = 1, 50 do
      tasks[i] = kafka.spawn(producer.send_sync, producer, "t", nil, tostring(i))
    end
    for i, ack in ipairs(assert(kafka.wait_all(tasks, 30))) do
      assert.equal(i, ack.offset)
    end
    assert.equal(2, #cluster:requests "Produce")
  end)

  it("calls on_delivery once for each record, in order, before flush returns", function()
    local producer, seen = producing.producer(cluster), {}
    local function on_delivery(record, err)
      table.insert(seen, { record.topic, record.offset, record.value, record.tag, err })
    end
    assert(producer:send("t", nil, "a", { on_delivery = on_delivery, tag = 7 }))
    assert(producer:send("t", nil, "unfollowed"))
    assert(producer:send("t", nil, "b", { on_delivery = on_delivery }))
    assert(producer:flush())
    assert.same({ { "t", 0, "a", 7 }, { "t", 2, "b" } }, seen)
  end)

  it("goes on with other callbacks while one waits, and after one raises", function()
    local producer, seen = producing.producer(cluster), {}
    local callbacks = {
      function()
        assert(producer:send_sync("t", nil, "from a callback"))
        table.insert(seen, "waited")
      end,
      function()
        error "a bug"
      end,
      function()
        table.insert(seen, "last")
      end,
    }
    for _, callback in ipairs(callbacks) do
      assert(producer:send("t", nil, "v", { on_delivery = callback }))
    end
    eventually(function()
      return #seen == 2
    end)
    assert.same({ "last", "waited" }, seen)
    assert.matches("a bug", producing.logged)
  end)

  it("gives send_batch a result for each record, and the first error", function()
    local results, err = producing.producer(cluster):send_batch {
      { topic = "t", value = "a" },
      { topic = "no spaces", value = "b" },
      { topic = "t", value = "c", partition = 9 },
      { topic = "t", value = "d" },
    }
    assert.equal("INVALID_TOPIC_EXCEPTION", err.name)
    assert.equal("UNKNOWN_TOPIC_OR_PARTITION", results[3].error.name)
    assert.same({ 0, 1 }, { results[1].offset, results[4].offset })
    assert.same({ "a", "d" }, values(cluster))
  end)

  it("sends again what to_table made of a consumed record", function()
    local producer = producing.producer(cluster)
    assert(producer:send_sync("t", "k", "v", { headers = { a = "b" }, timestamp_ms = 5 }))
    local plain = producing.records(cluster)[1]:to_table()
    plain.topic = "copy"
    assert.is_nil(select(2, producer:send_batch { plain }))
    plain.topic = nil
    assert.same(plain, producing.records(cluster, "copy")[1]:to_table())
  end)

  it("keeps the order of records that were sent before the metadata came", function()
    local producer, release = producing.producer(cluster), producing.hold(cluster, "Metadata")
    producing.send_numbers(producer, 1, 3000)
    release()
    for number = 3001, 3200 do
      assert(producer:send("t", nil, tostring(number)))
      kafka.sleep(0)
    end
    assert(producer:flush())
    assert.same(numbers(1, 3200), values(cluster))
  end)

  it("drives I/O from a tight loop of send", function()
    local producer, value = producing.producer(cluster, { buffer_memory = 2 ^ 30 }), ("x"):rep(100)
    local sent = 0
    while cluster:partition("t", 0).end_offset == 0 and sent < 5e6 do
      assert(producer:send("t", nil, value))
      sent = sent + 1
    end
    assert.is_true(sent < 5e6)
  end)

  it("is idempotent by default, with five requests in flight", function()
    local producer, client = producing.producer(cluster, { batch_size = 0 })
    assert(producer:send_sync("t", nil, "0"))
    local release = producing.hold(cluster, "Produce")
    local sent = 0
    client:on("sent", function(info)
      sent = sent + (info.api == "Produce" and 1 or 0)
    end)
    producing.send_numbers(producer, 1, 20)
    eventually(function()
      return sent >= 5
    end)
    kafka.sleep(0.05)
    assert.equal(5, sent)
    release()
    assert(producer:flush())
    assert.same(numbers(0, 20), values(cluster))
    assert.equal(-1, cluster:requests("Produce")[1].request.acks)
    assert.equal(1, #cluster:requests "InitProducerId")
  end)

  for acks, offset in pairs { [0] = -1, [1] = 100 } do
    it(("works with acks = %d"):format(acks), function()
      local producer = producing.producer(cluster, { acks = acks, batch_size = 100 })
      producing.send_numbers(producer, 1, 100)
      assert.equal(offset, assert(producer:send_sync("t", nil, "101")).offset)
      eventually(function()
        return #values(cluster) == 101
      end)
      assert.same(numbers(1, 101), values(cluster))
      assert.same({}, cluster:requests "InitProducerId")
    end)
  end

  for codec, levels in pairs { gzip = { 1, 9 }, lz4 = { 9, 12 }, zstd = { -5, 12 }, snappy = {} } do
    it(("compresses with %s"):format(codec), function()
      local sizes = {}
      for i = 1, math.max(#levels, 1) do
        local options = { compression_type = codec }
        options[("compression_%s_level"):format(codec)] = levels[i]
        local producer, topic, sent = producing.producer(cluster, options), codec .. i, {}
        for number = 1, 2000 do
          sent[number] = ("a line of a log, number %d, %s"):format(number * 7919, ("-"):rep(40))
          assert(producer:send(topic, nil, sent[number], { timestamp_ms = 1 }))
        end
        assert(producer:flush())
        assert.same(sent, values(cluster, topic))
        sizes[i] = #cluster:read(topic, 0)
        assert.is_true(sizes[i] < #table.concat(sent) / 2)
      end
      assert.not_equal(sizes[1], sizes[2])
    end)
  end

  it("refuses records once it is closed, and may be closed twice", function()
    local producer = producing.producer(cluster)
    assert(producer:send("t", nil, "v"))
    assert(producer:close())
    assert(producer:close())
    assert.same({ "v" }, values(cluster))
    assert.equal("CLOSED", failure(producer:send("t", nil, "v")).name)
  end)

  it("is flushed when its client closes", function()
    local producer, client = producing.producer(cluster, { linger_ms = 100000 })
    assert(producer:send("t", nil, "v"))
    assert(client:close())
    assert.same({ "v" }, values(cluster))
    assert.equal("CLOSED", failure(producer:send("t", nil, "v")).name)
  end)

  it("can be closed from its own callback", function()
    local producer, closed = producing.producer(cluster), nil
    local function close()
      closed = producer:close()
    end
    assert(producer:send("t", nil, "v", { on_delivery = close }))
    eventually(function()
      return closed
    end)
  end)

  it("delivers after its handle is dropped", function()
    local _, client = producing.producer(cluster, { linger_ms = 100000 })
    assert(client:producer():send("t", nil, "v"))
    eventually(function()
      collectgarbage()
      return #values(cluster) == 1
    end)
  end)

  it("forgets an idle topic, and writes to it again without losing a record", function()
    cluster:create_topic "busy"
    local producer = producing.producer(cluster, { metadata_max_idle_ms = 30 })
    for round = 1, 3 do
      assert(producer:send_sync("t", nil, tostring(round)))
      eventually(function()
        if round == 1 then assert(producer:send_sync("busy", nil, "v")) end
        return producer.session.topics.t == nil
      end)
    end
    assert.same(numbers(1, 3), values(cluster))
  end)

  it("raises at the caller's line for misuse", function()
    local producer = producing.producer(cluster)
    for expected, arguments in pairs {
      ["topic must be a string"] = { 1, "k", "v" },
      ["value must be a string, not a table"] = { "t", "k", {} },
      ['did you mean "partition"'] = { "t", "k", "v", { partiton = 1 } },
      ["partition must be a whole number"] = { "t", "k", "v", { partition = -1 } },
      ["timestamp_ms must be"] = { "t", "k", "v", { timestamp_ms = 0 / 0 } },
      ["headers must be a map"] = { "t", "k", "v", { headers = { "a" } } },
    } do
      local _, raised = pcall(function()
        producer:send(unpack(arguments))
      end)
      assert.matches("send_spec.lua:%d+: ", raised)
      assert.matches(expected, raised, 1, true)
    end
    assert.error_matches(function()
      producer.send("t", "k", "v")
    end, "with a colon")
    assert.error_matches(producer.flush, "with a colon")
  end)

  it("refuses options that contradict each other", function()
    for expected, options in pairs {
      ["at most 5"] = { max_in_flight_requests_per_connection = 6 },
      ["enable_idempotence needs acks"] = { enable_idempotence = true, acks = 1 },
      ["transactional_id needs enable_idempotence"] = {
        transactional_id = "a",
        enable_idempotence = false,
      },
      ["longer than linger_ms"] = { linger_ms = 50, delivery_timeout_ms = 50 },
    } do
      assert.error_matches(function()
        producing.producer(cluster, options)
      end, expected)
    end
  end)
end)
