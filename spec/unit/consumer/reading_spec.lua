local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"

local take, values = consuming.take, consuming.values

describe("a consumer without a group", function()
  local cluster, client

  before_each(function()
    cluster = consuming.mock { brokers = 2, partitions = 2 }
    client = consuming.client(cluster, { metadata_max_age_ms = 200, fetch_max_wait_ms = 20 })
  end)
  after_each(consuming.close_all)

  local function reading(place, options)
    local consumer = client:consumer(options)
    assert(consumer:assign { { topic = "t", partition = 0, offset = place } })
    return consumer
  end

  it("reads every partition in order, and what is written later", function()
    cluster.fill(0, 300)
    cluster.fill(1, 200)
    local consumer, next_offsets = client:consumer(), { [0] = 0, 0 }
    assert(consumer:subscribe { "t" })
    for _, record in ipairs(take(consumer, 500)) do
      assert.equal(record.partition .. "-" .. next_offsets[record.partition], record.value)
      next_offsets[record.partition] = record.offset + 1
    end
    cluster.fill(1, 1)
    assert.equal("1-200", values(consumer, 1))
    assert.same(
      { { topic = "t", partition = 0 }, { topic = "t", partition = 1 } },
      consumer:assignment()
    )
  end)

  it("finds new partitions, and reads them from their beginning", function()
    local consumer = client:consumer { auto_offset_reset = "latest" }
    consumer:subscribe "t"
    assert.equal(0, consumer:position("t", 1))
    local growth = { topics = { { name = "t", count = 3, assignments = kafka.null } } }
    assert(client:request("CreatePartitions", growth, { check = true, controller = true }))
    cluster.fill(2, 1)
    assert.equal("2-0", values(consumer, 1))
  end)

  it("follows a pattern as topics come and go", function()
    cluster:create_topic("log.a")
    cluster.fill(0, 1, "log.a")
    cluster.fill(0, 1)
    local consumer = client:consumer()
    consumer:subscribe { pattern = "^log%." }
    assert.equal("log.a", take(consumer, 1)[1].topic)
    cluster:delete_topic("log.a")
    cluster:create_topic("log.b")
    cluster.fill(0, 1, "log.b")
    assert.equal("log.b", take(consumer, 1)[1].topic)
    eventually(function()
      return #consumer:assignment() == 2
    end)
  end)

  it("waits for a missing topic, says so, and does not create it", function()
    local consumer = client:consumer()
    consumer:subscribe "later"
    eventually(function()
      return client.logged():find("topic later does not exist; waiting for it")
    end)
    cluster:create_topic("later")
    cluster.fill(0, 1, "later")
    assert.equal("0-0", values(consumer, 1))
  end)

  it("drops the topics of an earlier subscription", function()
    cluster:create_topic("u")
    cluster.fill(0, 2)
    cluster.fill(1, 1, "u")
    local consumer = client:consumer()
    consumer:subscribe "t"
    take(consumer, 1)
    consumer:subscribe "u"
    assert.equal("u", take(consumer, 1)[1].topic)
    assert(consumer:unsubscribe())
    assert(consumer:assign { topic = "t", partition = 0, offset = 1 })
    assert.equal("0-1", values(consumer, 1))
  end)

  it("gives an empty batch when nothing comes, and no more than max_poll_records", function()
    local consumer = reading(0, { max_poll_records = 4 })
    assert.equal(0, consumer:poll(0.01).count)
    assert.is_nil(consumer:poll(0):records()())
    cluster.fill(0, 6)
    assert.same({ 4, 2 }, { consumer:poll(30).count, consumer:poll(30).count })
  end)

  it("makes progress on poll(0) alone", function()
    cluster.fill(0, 1)
    local consumer, deadline = reading(), kafka.now() + 30
    while consumer:poll(0).count == 0 do
      assert(kafka.now() < deadline)
    end
  end)

  it("ends records() after its timeout, or when another task stops it", function()
    local consumer = reading()
    assert.is_nil(consumer:records(0.01)())
    kafka.spawn(consumer.stop, consumer)
    assert.is_true(consumer:poll().ended)
    kafka.spawn(consumer.close, consumer)
    assert.is_nil(consumer:records()())
  end)

  it("gives the record in hand again after break or an error", function()
    cluster.fill(0, 5)
    local consumer = reading()
    for record in consumer:records() do
      if record.offset == 1 then break end
    end
    assert.has_error(function()
      for record in consumer:records() do
        assert.is_true(record.offset == 1)
      end
    end)
    for record in consumer:poll(30):records() do
      if record.offset == 3 then break end
    end
    assert.equal("0-3 0-4", values(consumer, 2))
  end)

  it("seeks to each kind of place", function()
    cluster.fill(0, 10)
    cluster:delete_records("t", 0, 2)
    local consumer = reading "end"
    assert.equal(10, consumer:position("t", 0))
    for _, case in ipairs {
      { 7, 7 },
      { "beginning", 2 },
      { { timestamp_ms = 4500 }, 4 },
      { { last = 2 }, 8 },
      { { last = 50 }, 2 },
    } do
      assert(consumer:seek("t", 0, case[1]))
      assert.equal(case[2], take(consumer, 1)[1].offset)
      assert.equal(case[2] + 1, consumer:position("t", 0))
    end
    consumer:seek("t", nil, { timestamp_ms = 99000 })
    assert.equal(10, consumer:position("t", 0))
  end)

  it("obeys a seek from inside the loop at the next record", function()
    cluster.fill(0, 100)
    local consumer, seen = reading(), {}
    for record in consumer:records(30) do
      seen[#seen + 1] = record.offset
      if record.offset == 1 then consumer:seek(record, 98) end
      if record.offset == 99 then consumer:stop() end
    end
    assert.same({ 0, 1, 98, 99 }, seen)
  end)

  it("pauses from inside the loop, and resumes without a gap or a repeat", function()
    cluster.fill(0, 3)
    local consumer, seen = client:consumer(), {}
    consumer:subscribe "t"
    for record in consumer:records(30) do
      seen[#seen + 1] = record.value
      if record.value == "0-0" then
        assert(consumer:pause(record))
        cluster.fill(1, 1)
      end
      if record.value == "1-0" then assert(consumer:resume()) end
      if record.value == "0-2" then consumer:stop() end
    end
    assert.same({ "0-0", "1-0", "0-1", "0-2" }, seen)
  end)

  it("reports its lag", function()
    cluster.fill(0, 10)
    local consumer = reading(4)
    local row = { topic = "t", partition = 0, position = 4, end_offset = 10, lag = 6 }
    assert.same({ total = 6, row }, consumer:lag())
    take(consumer, 6)
    assert.equal(0, consumer:lag().total)
  end)

  it("stops at the ends that it first saw", function()
    cluster.fill(0, 3)
    local consumer, count = client:consumer { stop_at_end = true }, 0
    consumer:subscribe { "t", start = { last = 2 } }
    for _ in consumer:records() do
      count = count + 1
      cluster.fill(0, 1)
    end
    assert.equal(2, count)
    assert.is_true(consumer:poll(1).ended)
  end)

  it("takes a missing topic for an error when it is to stop at the end", function()
    local consumer = client:consumer { stop_at_end = true }
    consumer:subscribe "nope"
    assert.matches("topic nope does not exist", consuming.next_error(consumer).message)
    consumer = client:consumer { stop_at_end = true }
    consumer:assign { topic = "t", partition = 9 }
    assert.matches("partition t/9 does not exist", consuming.next_error(consumer).message)
  end)

  it("rewinds to where it began", function()
    cluster.fill(0, 5)
    local consumer = reading(2)
    take(consumer, 2)
    assert.same(
      { { topic = "t", partition = 0, offset = 4, leader_epoch = 0 } },
      consumer:processed_offsets()
    )
    assert(consumer:rewind())
    assert.equal("0-2", values(consumer, 1))
  end)

  it("refuses a second loop inside the first", function()
    cluster.fill(0, 5)
    local consumer = reading()
    local _, err = pcall(function()
      for _ in consumer:records(30) do
        consumer:poll(30)
      end
    end)
    assert.equal("INVALID_STATE", err.name)
  end)

  it("gives CLOSED after it or its client is closed", function()
    local first, second = reading(), reading()
    assert(first:close())
    assert(first:close())
    assert.equal("CLOSED", select(2, first:poll(0)).name)
    assert(client:close())
    assert.equal("CLOSED", select(2, second:poll(0)).name)
    assert.equal("CLOSED", select(2, second:seek("t", 0, 0)).name)
  end)

  it("is closed when it is dropped, but not while a loop is over it", function()
    cluster.fill(0, 2)
    local next_record = reading():records(30)
    for offset = 0, 1 do
      collectgarbage()
      collectgarbage()
      kafka.sleep(0)
      assert.equal(offset, next_record().offset)
    end
    next_record = nil -- luacheck: ignore
    eventually(function()
      collectgarbage()
      return next(client.children) == nil
    end)
  end)

  it("names what is wrong with a call", function()
    local consumer = client:consumer()
    for expected, call in pairs {
      ["call subscribe or assign"] = { consumer.poll, consumer, 0 },
      ["is no topic name"] = { consumer.subscribe, consumer, "^orders.*" },
      ['did you mean "pattern"'] = { consumer.subscribe, consumer, { patern = "x" } },
      ["not a Lua pattern"] = { consumer.subscribe, consumer, { pattern = "[" } },
      ["a partition must be a number"] = { consumer.assign, consumer, { { topic = "t" } } },
      ['did you mean "beginning"'] = { consumer.seek, consumer, "t", 0, "begin" },
      ["an offset must be a whole number"] = { consumer.seek, consumer, "t", 0, -1 },
      ["needs a consumer with a group_id"] = { consumer.commit, consumer },
      ["must be below session_timeout_ms"] = {
        client.consumer,
        client,
        { heartbeat_interval_ms = 45000 },
      },
    } do
      local _, raised = pcall(unpack(call))
      assert.matches("reading_spec.lua:%d+: .*" .. expected, raised)
    end
    assert.matches("t/0 is not assigned", select(2, consumer:seek("t", 0, 0)).message)
  end)
end)
