local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local producing = require "spec.support.producing"

local failure, numbers, values = producing.failure, producing.numbers, producing.values

describe("a producer under faults", function()
  after_each(producing.clean_up)

  local function await_requests(cluster, count)
    eventually(function()
      return #cluster:requests "Produce" >= count
    end)
  end

  it("never reuses a sequence whose outcome is unknown", function()
    local cluster = producing.cluster()
    local producer = producing.producer(cluster, { delivery_timeout_ms = 1000 })
    assert(producer:send_sync("t", nil, "1"))
    local repair =
      cluster:fail { api = "Produce", error = "REQUEST_TIMED_OUT", after = true, times = math.huge }
    local err = failure(producer:send_sync("t", nil, "2"))
    assert.same({ "TIMED_OUT", true }, { err.name, err.maybe_applied })
    repair()
    assert.equal(2, assert(producer:send_sync("t", nil, "3")).offset)
    assert.same(numbers(1, 3), values(cluster))
  end)

  it("settles a batch under its old epoch when another partition bumps it", function()
    local cluster = producing.cluster { brokers = 2, partitions = 2 }
    local producer = producing.producer(cluster)
    for partition = 0, 1 do
      assert(producer:send_sync("t", nil, "1", { partition = partition }))
    end
    local repair = cluster:fail {
      api = "Produce",
      node = 1,
      error = "DISCONNECTED",
      after = true,
      times = math.huge,
    }
    local lost = kafka.spawn(producer.send_sync, producer, "t", nil, "2", { partition = 0 })
    await_requests(cluster, 3)
    cluster:fail { api = "Produce", node = 2, error = "OUT_OF_ORDER_SEQUENCE_NUMBER" }
    assert(producer:send_sync("t", nil, "2", { partition = 1 }))
    repair()
    assert.equal(1, assert(lost:wait()).offset)
    for partition = 0, 1 do
      assert(producer:send_sync("t", nil, "3", { partition = partition }))
      assert.same(numbers(1, 3), values(cluster, "t", partition))
    end
  end)

  for _, name in ipairs { "OUT_OF_ORDER_SEQUENCE_NUMBER", "UNKNOWN_PRODUCER_ID" } do
    it(("reports an unknown outcome when a written batch's retry gets %s"):format(name), function()
      local cluster, attempts = producing.cluster(), 0
      cluster:intercept("Produce", function(_, context)
        attempts = attempts + 1
        if attempts == 2 then context:fail(name) end
        if attempts > 1 then return end
        context:handle()
        context:disconnect()
      end)
      local producer = producing.producer(cluster)
      local err = failure(producer:send_sync("t", nil, "1"))
      assert.same({ "OUTCOME_UNKNOWN", true }, { err.name, err.maybe_applied })
      assert(producer:send_sync("t", nil, "2"))
      assert.same(numbers(1, 2), values(cluster))
    end)
  end

  it("fails the records of a long outage, and delivers later ones", function()
    local cluster = producing.cluster()
    local producer = producing.producer(cluster, { delivery_timeout_ms = 1000 })
    assert(producer:send_sync("t", nil, "1"))
    cluster:stop_broker(1)
    producing.send_numbers(producer, 100, 110)
    local err = failure(producer:flush())
    assert.same({ "TIMED_OUT", 11 }, { err.name, err.records })
    cluster:start_broker(1)
    producing.send_numbers(producer, 2, 10)
    assert(producer:flush())
    assert.same(numbers(1, 10), values(cluster))
  end)

  it("leaves a request's other partitions alone when one is refused", function()
    local cluster = producing.cluster { partitions = 3 }
    cluster:fail { api = "Produce", partition = 1, error = "INVALID_RECORD" }
    local records = {}
    for i = 1, 3 do
      records[i] = { topic = "t", partition = i - 1, value = "v" }
    end
    local results = producing.producer(cluster):send_batch(records)
    assert.equal(1, #cluster:requests "Produce")
    assert.same({ 0, 0 }, { results[1].offset, results[3].offset })
    assert.equal("INVALID_RECORD", results[2].error.name)
  end)

  it("leaves the others alone when one batch fails while their request is being built", function()
    local cluster = producing.cluster { partitions = 3 }
    local producer = producing.producer(cluster, { batch_size = 0 })
    assert(producer:send_sync("t", nil, "0", { partition = 1 }))
    -- The third batch becomes unsendable at the moment that the second is renumbered.
    local answers = { "INVALID_RECORD", "NOT_ENOUGH_REPLICAS", "REQUEST_TIMED_OUT" }
    cluster:intercept("Produce", function(_, context)
      if answers[1] then context:fail(table.remove(answers, 1)) end
    end)
    local records = {}
    for i = 1, 3 do
      records[i] = { topic = "t", partition = 1, value = tostring(i) }
    end
    local batch = kafka.spawn(producer.send_batch, producer, records)
    await_requests(cluster, 4)
    for number = 1, 20 do
      assert(producer:send("t", nil, tostring(number), { partition = 0 }))
      assert(producer:send("t", nil, tostring(number), { partition = 2 }))
    end
    assert(producer:flush())
    assert.equal("OUTCOME_UNKNOWN", batch:wait()[3].error.name)
    assert.same({ "0", "2" }, values(cluster, "t", 1))
    assert.same(numbers(1, 20), values(cluster, "t", 0))
    assert.same(numbers(1, 20), values(cluster, "t", 2))
  end)

  it("gives each of 100 waiting tasks one result and one copy, 50 ms away", function()
    local cluster = producing.cluster()
    cluster:intercept("Produce", function(_, context)
      context:delay(0.05)
    end)
    cluster:fail { api = "Produce", error = "DISCONNECTED", after = true }
    local producer, tasks, acknowledged = producing.producer(cluster), {}, {}
    for i = 1, 100 do
      tasks[i] = kafka.spawn(function()
        kafka.sleep(i / 1000)
        for round = 1, 3 do
          local value = i .. "/" .. round
          acknowledged[assert(producer:send_sync("t", nil, value)).offset + 1] = value
        end
      end)
    end
    assert(kafka.wait_all(tasks))
    assert.equal(300, #acknowledged)
    assert.same(acknowledged, values(cluster))
  end)

  for _, fault in ipairs {
    { error = "DISCONNECTED" },
    { error = "DISCONNECTED", after = true },
    { error = "NOT_LEADER_OR_FOLLOWER" },
  } do
    local name = fault.error .. (fault.after and " after the write" or "")
    it("keeps order when a partition's very first batch meets " .. name, function()
      local cluster = producing.cluster()
      cluster:fail { api = "Produce", error = fault.error, after = fault.after }
      local producer = producing.producer(cluster, { batch_size = 0 })
      producing.send_numbers(producer, 1, 20)
      assert(producer:flush())
      assert.same(numbers(1, 20), values(cluster))
    end)
  end

  for seed = 1, 4 do
    it(
      ("writes each record once and in order through random faults, seed %d"):format(seed),
      function()
        local cluster = producing.cluster { brokers = 3, partitions = 3 }
        local codec = ({ "none", "lz4" })[seed % 2 + 1]
        local producer = producing.producer(cluster, { batch_size = 200, compression_type = codec })
        math.randomseed(seed)
        cluster:intercept("Produce", function(_, context)
          local dice = math.random(25)
          if dice <= 2 then context:handle() end
          if dice == 1 or dice == 3 then context:disconnect() end
          if dice == 2 then context:fail "NOT_ENOUGH_REPLICAS_AFTER_APPEND" end
          if dice == 4 then context:fail "NOT_ENOUGH_REPLICAS" end
          if dice == 5 then cluster:move_leader("t", math.random(0, 2), math.random(3)) end
        end)
        for number = 1, 1500 do
          for partition = 0, 2 do
            assert(producer:send("t", nil, tostring(number), { partition = partition }))
          end
          if number % 100 == 0 then kafka.sleep(0.002) end
        end
        assert(producer:flush())
        for partition = 0, 2 do
          assert.same(numbers(1, 1500), values(cluster, "t", partition))
        end
      end
    )
  end

  it("keeps order without idempotence too", function()
    local cluster = producing.cluster()
    local producer = producing.producer(cluster, { acks = 1, batch_size = 0 })
    assert(producer:send_sync("t", nil, "1"))
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS", times = 2 }
    producing.send_numbers(producer, 2, 20)
    assert(producer:flush())
    assert.same(numbers(1, 20), values(cluster))
  end)

  for name, versions in pairs { ["a hint"] = {}, metadata = { Produce = 7, Metadata = 7 } } do
    it(("follows a leader by %s, and keeps the connection"):format(name), function()
      local cluster = producing.cluster { brokers = 2, versions = versions }
      local producer = producing.producer(cluster)
      for number = 1, 3 do
        cluster:move_leader("t", 0, 2 - number % 2)
        assert(producer:send_sync("t", nil, tostring(number)))
      end
      local requests = cluster:requests "Produce"
      assert.equal(requests[1].connection, requests[#requests].connection)
      assert.same(numbers(1, 3), values(cluster))
    end)
  end

  it("recovers by itself when a partition has no leader for a while", function()
    local cluster = producing.cluster { brokers = 2 }
    local producer = producing.producer(cluster)
    assert(producer:send_sync("t", nil, "1"))
    cluster:stop_broker(1, { elect = false })
    assert(producer:send("t", nil, "2"))
    eventually(function()
      return failure(producer:flush(0.01)).message:find "had no leader"
    end)
    cluster:start_broker(1)
    assert(producer:flush())
    assert.same(numbers(1, 2), values(cluster))
  end)

  it("starts afresh when its topic is deleted and created again", function()
    local cluster = producing.cluster { brokers = 2, partitions = 3, auto_create_topics = false }
    local producer = producing.producer(cluster)
    for _, leader in ipairs { 1, 2, 1, 2 } do
      cluster:move_leader("t", 0, leader)
      assert(producer:send_sync("t", nil, "old", { partition = 0 }))
    end
    cluster:delete_topic "t"
    cluster:create_topic("t", { partitions = 1 })
    assert.equal(0, assert(producer:send_sync("t", nil, "1", { partition = 0 })).offset)
    assert(producer:send_sync("t", "any key", "2"))
    assert.same(numbers(1, 2), values(cluster))
  end)

  it("uses the highest Produce version that both sides speak", function()
    local cluster = producing.cluster { versions = { Produce = { 0, 11 } } }
    assert(producing.producer(cluster):send_sync("t", nil, "v"))
    assert.equal(11, cluster:requests("Produce")[1].version)
  end)

  it("says so when the broker is too old for zstd", function()
    local cluster = producing.cluster { versions = { Produce = 6 } }
    local producer = producing.producer(cluster, { compression_type = "zstd" })
    assert.equal("UNSUPPORTED_VERSION", failure(producer:send_sync("t", nil, "v")).name)
  end)

  it("has one deadline for all attempts when the broker swallows them", function()
    local cluster = producing.cluster()
    local producer =
      producing.producer(cluster, { request_timeout_ms = 200, delivery_timeout_ms = 1500 })
    cluster:fail { api = "Produce", error = "TIMED_OUT", times = math.huge }
    local err = failure(producer:send_sync("t", nil, "v", { timeout = 30 }))
    assert.same({ "TIMED_OUT", true }, { err.name, err.maybe_applied })
    assert.matches("delivery_timeout_ms %(1500%)", err.message)
    assert.is_true(#cluster:requests "Produce" > 1)
  end)

  it("asks the retry policy, and fails the batch when that gives up", function()
    local cluster, asked = producing.cluster(), {}
    local producer = producing.producer(cluster, {
      retry = function(it)
        table.insert(asked, { it.attempt, it.error.name, it.api, it.topic, it.idempotent })
        return it.attempt < 2 and 0 or nil
      end,
    })
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS", times = 2 }
    assert.equal("NOT_ENOUGH_REPLICAS", failure(producer:send_sync("t", nil, "a")).name)
    assert.same({
      { 1, "NOT_ENOUGH_REPLICAS", "Produce", "t", true },
      { 2, "NOT_ENOUGH_REPLICAS", "Produce", "t", true },
    }, asked)
    assert.equal(0, assert(producer:send_sync("t", nil, "b")).offset)
  end)

  it("lets no policy outlast the delivery timeout, or delay later records", function()
    local cluster = producing.cluster()
    local producer = producing.producer(cluster, {
      delivery_timeout_ms = 1000,
      retry = function()
        return 3600
      end,
    })
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
    assert.equal("NOT_ENOUGH_REPLICAS", failure(producer:send_sync("t", nil, "a")).cause.name)
    assert(producer:send_sync("t", nil, "b"))
  end)

  it("stops after `retries` retries", function()
    local cluster = producing.cluster()
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS", times = math.huge }
    failure(producing.producer(cluster, { retries = 2 }):send_sync("t", nil, "v"))
    assert.equal(3, #cluster:requests "Produce")
  end)

  it("takes a new producer id when the epochs run out, and wraps its sequences", function()
    local cluster = producing.cluster()
    local restore = cluster:intercept("InitProducerId", function(_, context)
      context:handle().producer_epoch = 32766
    end)
    local producer = producing.producer(cluster)
    assert(producer:send_sync("t", nil, "1"))
    restore()
    cluster:fail { api = "Produce", error = "UNKNOWN_PRODUCER_ID", times = 2 }
    assert(producer:send_sync("t", nil, "2"))
    assert.equal(2, #cluster:requests "InitProducerId")

    cluster:truncate("t", 0, 0) -- a broker that has forgotten us takes any sequence
    producer.session.topics.t.partitions[0].sequence = 2 ^ 31 - 2
    for last = 3, 6, 3 do
      producing.send_numbers(producer, last - 2, last)
      assert(producer:flush())
    end
    assert.same(numbers(1, 6), values(cluster))
    assert.equal(6, #cluster:requests "Produce")
  end)
end)
