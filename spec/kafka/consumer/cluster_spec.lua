local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local take = consuming.take

describe("a consumer on a changing cluster", function()
  after_each(consuming.close_all)

  it(
    "reads each record once and commits, though its coordinator and a leader are killed",
    function()
      local cluster = real.shared_three()
      local client, topic = consuming.client(cluster), cluster:topic { partitions = 3 }
      finally(function()
        cluster:heal()
      end)
      consuming.write(client, topic, 3, 10)
      local consumer, coordinator = client:consumer { group_id = topic }, nil
      client:on("sent", function(request)
        if request.api == "JoinGroup" then coordinator = request.node end
      end)
      consumer:subscribe { topic }
      take(consumer, 30)
      cluster:kill(coordinator)
      consuming.write(client, topic, 3, 10)
      local next_offsets = { [0] = 10, 10, 10 }
      for _, record in ipairs(take(consumer, 30)) do
        assert.equal(next_offsets[record.partition], record.offset)
        next_offsets[record.partition] = record.offset + 1
      end
      assert(consumer:commit())
      assert.equal(consumer:position(topic, 2), consumer:committed(topic, 2))
    end
  )

  it("fetches from the follower in its rack", function()
    real.needs("2.4", "fetching from followers")
    local cluster = real.shared_three()
    local topic, writer = cluster:topic(), consuming.client(cluster)
    local leader = assert(writer:metadata { topic }).topics[topic].partitions[1].leader
    local follower, asked = leader % 3 + 1, nil
    local client = consuming.client(cluster, { client_rack = "rack-" .. follower })
    client:on("sent", function(request)
      if request.api == "Fetch" then asked = request.node end
    end)
    local consumer = client:consumer { fetch_max_wait_ms = 50 }
    consumer:subscribe { topic }
    eventually(function()
      return asked == follower
    end, 60)
    consuming.write(writer, topic, 1, 3)
    assert.equal(2, take(consumer, 3)[3].offset)
    assert.equal(follower, asked)
  end)

  it("reads a compacted log as kcat does", function()
    local cluster = real.shared()
    local configs =
      { ["cleanup.policy"] = "compact", ["segment.ms"] = 1, ["min.cleanable.dirty.ratio"] = 0 }
    local client, topic = consuming.client(cluster), cluster:topic { configs = configs }
    local producer, rounds = client:producer { compression_type = "lz4" }, 0
    local function kcat_offsets()
      return process.output {
        "kcat",
        "-Ceq",
        "-b",
        cluster.bootstrap_servers,
        "-t",
        topic,
        "-f",
        "%o ",
        "-X",
        "fetch.wait.max.ms=10",
      }
    end
    for _, keys in ipairs { "abcd", "bd", "bd", "e" } do
      local records = {}
      for key in keys:gmatch "." do
        table.insert(records, {
          topic = topic,
          key = key,
          value = key:rep(100),
          timestamp_ms = os.time() * 1000 + rounds * 10 - 5000,
        })
      end
      rounds = rounds + 1
      assert.is_nil(select(2, producer:send_batch(records)))
      kafka.sleep(0.01)
    end
    eventually(function()
      local seen = kcat_offsets()
      return seen == "0 2 6 7 8 ", seen
    end, 90)
    for start, expected in pairs { [0] = "0 2 6 7 8", [3] = "6 7 8" } do
      local consumer, offsets = client:consumer { stop_at_end = true }, {}
      consumer:assign { topic = topic, partition = 0, offset = start }
      for record in consumer:records(60) do
        table.insert(offsets, record.offset)
      end
      assert.equal(expected, table.concat(offsets, " "))
    end
  end)

  it("reads a topic afresh when it is deleted and created again", function()
    real.needs("3.1", "topic ids")
    local cluster = real.shared()
    local client, topic = consuming.client(cluster), cluster:topic()
    consuming.write(client, topic, 1, 2)
    local consumer = client:consumer { group_id = topic }
    consumer:subscribe { topic }
    take(consumer, 2)
    assert(client:admin():delete_topic(topic))
    consuming.write(consuming.client(cluster), cluster:topic { name = topic }, 1, 3)
    assert.equal(0, take(consumer, 3)[1].offset)
  end)
end)
