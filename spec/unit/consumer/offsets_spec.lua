local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local log = require "kafmoon.log"

describe("a consumer's commits", function()
  local cluster, client, stored, refusals

  before_each(function()
    cluster, stored, refusals = consuming.mock(), nil, {}
    cluster:intercept("OffsetFetch", function()
      local entry = { partition_index = 0, committed_offset = stored or -1, metadata = "" }
      local topics = { { name = "t", partitions = { entry } } }
      return { groups = { { group_id = "g", topics = topics } } }
    end)
    cluster:intercept("OffsetCommit", function(request)
      local code = kafka.errors[table.remove(refusals, 1) or "NONE"].code
      if code == 0 then stored = request.topics[1].partitions[1].committed_offset end
      local topic = request.topics[1]
      topic.partitions = { { partition_index = 0, error_code = code } }
      return { topics = { topic } }
    end)
    cluster:create_topic("copy")
    cluster.fill(0, 5)
    client = consuming.client(cluster, { fetch_max_wait_ms = 20 })
    stub(log, "write")
  end)

  after_each(function()
    consuming.close_all()
    log.write:revert()
  end)

  local function reading(interval_ms)
    local consumer = client:consumer { group_id = "g", auto_commit_interval_ms = interval_ms or 10 }
    assert(consumer:assign { topic = "t", partition = 0 })
    return consumer
  end

  local function copy_all(consumer, producer)
    for record in consumer:records(60) do
      assert(producer:send("copy", nil, record.value))
      if record.offset == 4 then consumer:stop() end
    end
  end

  local function await_stored(offset)
    eventually(function()
      return stored == offset, stored
    end)
  end

  it("wait until the records that the client's producers accepted are acknowledged", function()
    local held = true
    cluster:intercept("Produce", function()
      eventually(function()
        return not held
      end)
    end)
    local consumer = reading()
    copy_all(consumer, client:producer())
    kafka.sleep(0.1)
    assert.is_nil(consumer:commit(nil, 0.05))
    assert.equal(0, stored or 0)
    held = false
    await_stored(5)
  end)

  it("end the loop, and stay behind, when a produced record is lost", function()
    cluster:fail { api = "Produce", error = "INVALID_RECORD" }
    local consumer, producer = reading(), client:producer { linger_ms = 50 }
    copy_all(consumer, producer)
    producer:close()
    local _, err = pcall(consumer:records(60))
    assert.same({ "INVALID_RECORD", true }, { err.name, err.fatal })
    assert.matches("no offsets were committed, because a record .* was not delivered", err.message)
    assert.equal(err, select(2, consumer:close()))
    assert.equal(0, stored or 0)

    copy_all(reading(), client:producer())
    await_stored(5)
  end)

  it("are refused on closing when a produced record is lost", function()
    cluster:fail { api = "Produce", error = "INVALID_RECORD" }
    copy_all(reading(60000), client:producer { linger_ms = 10000 })
    assert.equal("INVALID_RECORD", select(2, client:close()).name)
    assert.is_nil(stored)
  end)

  it("go ahead once a failed record has reached a dead-letter topic", function()
    cluster:fail { api = "Produce", topic = "copy", error = "INVALID_RECORD", times = math.huge }
    local producer
    producer = client:producer {
      on_error = function(records)
        for _, record in ipairs(records) do
          assert(producer:send("dead", nil, record.value))
        end
      end,
    }
    local consumer = reading(60000)
    copy_all(consumer, producer)
    assert(consumer:close())
    assert.same({ 5, 5 }, { stored, cluster:partition("dead", 0).end_offset })
  end)

  it("can be made for a record from its on_delivery", function()
    local consumer, producer =
      client:consumer { group_id = "g", enable_auto_commit = false }, client:producer()
    consumer:assign { topic = "t", partition = 0 }
    local record = consuming.take(consumer, 2)[2]
    producer:send("copy", nil, record.value, {
      on_delivery = function()
        assert(consumer:commit(record))
      end,
    })
    await_stored(2)
  end)

  it("name the topic by its id, so that none lands on a later topic of that name", function()
    local consumer = reading(60000)
    consuming.take(consumer, 2)
    assert(consumer:commit())
    local id = client:metadata({ "t" }).topics.t.id
    assert.equal(id, cluster:requests("OffsetCommit")[1].request.topics[1].topic_id)
  end)

  it("are retried while the coordinator moves or loads", function()
    local consumer = reading(60000)
    consuming.take(consumer, 2)
    refusals = { "NOT_COORDINATOR", "COORDINATOR_LOAD_IN_PROGRESS", "REQUEST_TIMED_OUT" }
    assert(consumer:commit())
    assert.equal(2, stored)
    assert.equal(2, #cluster:requests("FindCoordinator"))
  end)

  it("tell the script when the broker refuses them", function()
    local consumer = reading()
    consuming.take(consumer, 5)
    await_stored(5)
    refusals = { "GROUP_AUTHORIZATION_FAILED" }
    cluster.fill(0, 1)
    consuming.take(consumer, 1)
    assert.matches("group g refused the commit of t/0", consuming.next_error(consumer).message)
  end)

  it("go on in the background when the caller will not wait", function()
    local consumer = reading(60000)
    consuming.take(consumer, 3)
    assert.equal("WAIT_TIMED_OUT", select(2, consumer:close(0)).name)
    await_stored(3)
  end)

  it("end with the cause when no broker is left", function()
    local consumer = reading(60000)
    consuming.take(consumer, 3)
    cluster:stop_broker(1)
    local _, err = consumer:close(1)
    assert.matches("127.0.0.1:" .. cluster.brokers[1].port, err.message)
  end)
end)
