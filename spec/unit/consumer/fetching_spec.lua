local batches = require "spec.support.batches"
local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"

local take, values, next_error = consuming.take, consuming.values, consuming.next_error

describe("fetching", function()
  local cluster, client

  before_each(function()
    cluster = consuming.mock { brokers = 2, partitions = 4 }
    client = consuming.client(cluster, { fetch_max_wait_ms = 20 })
  end)
  after_each(consuming.close_all)

  local function reading(place, options)
    local consumer = client:consumer(options)
    assert(consumer:assign { { topic = "t", partition = 0, offset = place } })
    return consumer
  end

  local function await_requests(api, more)
    local wanted = #cluster:requests(api) + more
    eventually(function()
      return #cluster:requests(api) >= wanted
    end)
  end

  it("moves past a compacted batch with no record at or after the wanted offset", function()
    cluster:append("t", 0, batches.build { last_delta = 9, { delta = 1, value = "early" } })
    cluster:append("t", 0, batches.build { last_delta = 4 })
    local consumer = reading(5)
    eventually(function()
      assert.equal(0, consumer:poll(0).count)
      return consumer:position("t", 0) == 15
    end)
    cluster.fill(0, 1)
    assert.equal("0-15", values(consumer, 1))
  end)

  it("follows a partition to its new leader, and past a broker that stops", function()
    cluster.fill(0, 1)
    local consumer = reading()
    take(consumer, 1)
    cluster:move_leader("t", 0, 2)
    cluster.fill(0, 1)
    assert.equal("0-1", values(consumer, 1))
    cluster:stop_broker(2)
    cluster.fill(0, 1)
    assert.equal("0-2", values(consumer, 1))
  end)

  it("leaves a broker that hangs once another leads, long before the request times out", function()
    client = consuming.client(cluster, { fetch_max_wait_ms = 20, request_timeout_ms = 600000 })
    cluster:fail { api = "Fetch", node = 1, error = "TIMED_OUT" }
    local consumer = reading(0)
    await_requests("Fetch", 1)
    cluster:move_leader("t", 0, 2)
    cluster.fill(0, 1)
    assert.equal("0-0", values(consumer, 1))
  end)

  it("reads on after every broker was down", function()
    cluster.fill(0, 1)
    local consumer = reading()
    take(consumer, 1)
    cluster:stop_broker(1, { elect = false })
    cluster:stop_broker(2, { elect = false })
    eventually(function()
      assert.equal(0, consumer:poll(0).count)
      return client.logged():find("warn: consumer: still trying")
    end)
    cluster:start_broker(1)
    cluster.fill(0, 1)
    assert.equal("0-1", values(consumer, 1))
  end)

  local function truncate_while_leaderless(consumer)
    cluster.fill(0, 2)
    cluster.fill(0, 2)
    take(consumer, 4)
    local remove = cluster:intercept("Metadata", function(_, context)
      for _, topic in ipairs(context:handle().topics) do
        topic.partitions[1].leader_epoch = -1
      end
    end)
    cluster:move_leader("t", 0, -1)
    await_requests("Metadata", 4)
    cluster:truncate("t", 0, 2)
    remove()
    cluster:move_leader("t", 0, 2)
    cluster.fill(0, 5)
  end

  it("finds truncation after several leaderless metadata replies", function()
    local consumer = reading()
    truncate_while_leaderless(consumer)
    assert.equal("0-2 0-3", values(consumer, 2))
    assert.matches("t/0 was truncated at offset 2, below the position 4", client.logged())
  end)

  it("reports truncation when it may not reset", function()
    local consumer = reading(0, { auto_offset_reset = "none" })
    truncate_while_leaderless(consumer)
    local err = next_error(consumer)
    assert.same({ "LOG_TRUNCATED", 4, 2 }, { err.name, err.offset, err.next_offset })
    assert(consumer:seek(err, err.next_offset))
    assert.equal("0-2", values(consumer, 1))
  end)

  it("resets an offset that is out of range with a warning, or reports it", function()
    cluster.fill(0, 5)
    cluster:delete_records("t", 0, 3)
    assert.equal("0-3", values(reading(1), 1))
    assert.matches("offset 1 of t/0 is outside its log", client.logged())
    assert.equal("OFFSET_OUT_OF_RANGE", next_error(reading(1, { auto_offset_reset = "none" })).name)
    assert.equal("NO_OFFSET", next_error(reading(nil, { auto_offset_reset = "none" })).name)
  end)

  it(
    "fetches from the follower that the leader names, and asks the leader if that is out of range",
    function()
      local sends_away = true
      cluster:intercept("Fetch", function(request, context)
        if context.node ~= 1 or not sends_away then return end
        assert.equal("east", request.rack_id)
        local entry = context:handle().responses[1].partitions[1]
        entry.records, entry.preferred_read_replica = "", 2
      end)
      cluster.fill(0, 2)
      client = consuming.client(cluster, { client_rack = "east", fetch_max_wait_ms = 20 })
      local consumer = reading(0)
      assert.equal("0-0 0-1", values(consumer, 2))

      sends_away = false
      cluster:fail { api = "Fetch", node = 2, error = "OFFSET_OUT_OF_RANGE", times = math.huge }
      await_requests("Fetch", 3)
      cluster.fill(0, 1)
      assert.equal("0-2", values(consumer, 1))
      assert.equal(0, #cluster:requests("ListOffsets"))
    end
  )

  it("sends full fetches, and does not spin, when the broker grants no session", function()
    cluster:intercept("Fetch", function(request)
      request.max_wait_ms = 0
    end)
    local consumer, started = reading(0), kafka.now()
    assert.equal(0, consumer:poll(0.3).count)
    await_requests("Fetch", 1)
    local fetches = cluster:requests("Fetch")
    assert.is_true(#fetches <= (kafka.now() - started) / 0.02 + 2)
    for _, fetch in ipairs(fetches) do
      assert.same(
        { 0, 0, 1 },
        { fetch.request.session_id, fetch.request.session_epoch, #fetch.request.topics }
      )
    end
  end)

  it("mentions only what changed within a session, and starts again when that is lost", function()
    local sent, lose = {}, false
    cluster:intercept("Fetch", function(request, context)
      local mentioned = request.topics[1] and #request.topics[1].partitions or 0
      local line = ("%d/%d +%d -%d"):format(
        request.session_id,
        request.session_epoch,
        mentioned,
        #request.forgotten_topics_data
      )
      table.insert(sent, line)
      if lose then
        lose = false
        return context:fail("FETCH_SESSION_ID_NOT_FOUND")
      end
      request.session_epoch = 0
      context:handle().session_id = 7
    end)
    local function await_fetch(pattern)
      eventually(function()
        return table.concat(sent, ","):find(pattern), table.concat(sent, ",")
      end)
    end
    cluster.fill(0, 1)
    local consumer = client:consumer()
    consumer:assign {
      { topic = "t", partition = 0, offset = 0 },
      { topic = "t", partition = 2, offset = 0 },
    }
    await_fetch("^0/0 %+2 %-0,7/1 %+1 %-0,7/2 %+0 %-0")
    consumer:pause("t", 2)
    await_fetch("%+0 %-1")
    lose = true
    await_fetch(",0/0 %+1 %-0,7/1 ")
  end)

  it("names topics by id where it can, and by name to an old broker", function()
    cluster.fill(0, 1)
    take(reading(), 1)
    assert.is_true(cluster:requests("Fetch")[1].version >= 13)
    cluster = consuming.mock {
      versions = { Metadata = 7, Fetch = 10, ListOffsets = 4, OffsetForLeaderEpoch = 2 },
    }
    client = consuming.client(cluster)
    cluster.fill(0, 1)
    assert.equal("0-0", values(reading(), 1))
  end)

  it("reads a topic from its beginning when it is deleted and created again", function()
    cluster:move_leader("t", 0, 2)
    cluster.fill(0, 2)
    local consumer = reading()
    take(consumer, 2)
    cluster:delete_topic("t")
    cluster:create_topic("t")
    cluster.fill(0, 3)
    assert.equal("0-0 0-1 0-2", values(consumer, 3))
  end)

  local bomb = kafka.batch.encode(
    { { value = ("0"):rep(50000) }, {} },
    { compression_type = "zstd" }
  )
  for name, bytes in pairs {
    CORRUPT_BATCH = batches.flip_byte(batches.build { offset = 2, { value = "x" }, {} }, 66),
    BATCH_TOO_LARGE = batches.integer(2, 8) .. bomb:sub(9),
    UNSUPPORTED_FORMAT = batches.format_one(2),
  } do
    it(
      "stops at " .. name .. " until the script seeks past it, while other partitions go on",
      function()
        cluster.fill(0, 2)
        cluster:append("t", 0, bytes, { count = name == "UNSUPPORTED_FORMAT" and 1 or 2 })
        cluster:append("t", 0, batches.build { { value = "after" } })
        local consumer = client:consumer { max_decompressed_bytes = 10000 }
        consumer:subscribe "t"
        assert.equal("0-0 0-1", values(consumer, 2))
        local _, err = pcall(consumer:records(60))
        assert.same({ name, "t", 0, 2 }, { err.name, err.topic, err.partition, err.offset })
        assert.matches("offset 2 of topic t, partition 0", err.message)
        assert.equal(name, next_error(consumer).name)

        cluster.fill(2, 1)
        eventually(function()
          local batch = consumer:poll(0)
          return batch and batch.count == 1
        end)
        assert(consumer:seek(err, err.next_offset))
        assert.equal("after", values(consumer, 1))
      end
    )
  end

  it("hands the script an error that is not to be retried, and then goes on", function()
    cluster.fill(0, 1)
    cluster:fail { api = "Fetch", error = "TOPIC_AUTHORIZATION_FAILED" }
    local consumer = reading()
    assert.equal("TOPIC_AUTHORIZATION_FAILED", next_error(consumer).name)
    assert.equal("0-0", values(consumer, 1))
  end)

  it("names the address when a retry policy gives up on the cluster", function()
    cluster:stop_broker(1)
    cluster:stop_broker(2)
    local err = next_error(reading(0, { retry = kafka.retry.limit(2) }))
    assert.matches("127.0.0.1:%d+", err.message)
  end)

  local function fill_with_kilobytes(partition, count)
    local bytes = kafka.batch.encode { { value = ("x"):rep(930) } }
    for _ = 1, count do
      cluster:append("t", partition, bytes)
    end
  end

  it("takes turns between partitions that share a broker", function()
    fill_with_kilobytes(0, 200)
    fill_with_kilobytes(2, 200)
    local consumer, counts = client:consumer { fetch_max_bytes = 10000 }, { [0] = 0, [2] = 0 }
    consumer:subscribe "t"
    for _, record in ipairs(take(consumer, 100)) do
      counts[record.partition] = counts[record.partition] + 1
    end
    assert.is_true(counts[0] >= 30 and counts[2] >= 30)
  end)

  it(
    "lists a few partitions at a time while a backlog lasts without a session, and starves none",
    function()
      cluster = consuming.mock { partitions = 150 }
      for partition = 0, 149 do
        fill_with_kilobytes(partition, partition % 50 < 10 and 20 or 0)
      end
      local consumer = consuming.client(cluster):consumer { fetch_max_bytes = 10000 }
      consumer:subscribe "t"
      local reached = {}
      for _, record in ipairs(take(consumer, 310)) do
        reached[record.partition] = true
      end
      assert.equal(30, require("pl.tablex").size(reached))
      assert.equal(-1, cluster:requests("Fetch")[2].request.session_epoch)
      take(consumer, 290)
    end
  )

  it("fetches ahead, but no further than prefetch_max_bytes", function()
    fill_with_kilobytes(0, 200)
    reading(0, { prefetch_max_bytes = 20000 })
    await_requests("Fetch", 2)
    kafka.sleep(0.2)
    assert.equal(2, #cluster:requests("Fetch"))
    assert.equal(10000, cluster:requests("Fetch")[2].request.max_bytes)
  end)

  it("does not let a paused partition's records block the others", function()
    fill_with_kilobytes(0, 200)
    local consumer = client:consumer { prefetch_max_bytes = 20000 }
    consumer:subscribe "t"
    take(consumer, 1)
    kafka.sleep(0.1)
    consumer:pause("t", 0)
    fill_with_kilobytes(2, 50)
    assert.equal(49, take(consumer, 50)[50].offset)
    consumer:resume()
    assert.equal(199, take(consumer, 199)[199].offset)
  end)
end)
