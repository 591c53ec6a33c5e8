local consuming = require "spec.support.consuming"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local CODECS = { "none", "gzip", "snappy", "lz4", "zstd" }

describe("records that other clients wrote", function()
  after_each(consuming.close_all)

  local function read_all(topic, partition, options)
    options = options or {}
    options.stop_at_end = true
    local consumer, records = consuming.client(real.shared()):consumer(options), {}
    assert(consumer:assign { topic = topic, partition = partition })
    for record in consumer:records(60) do
      records[#records + 1] = record
    end
    return records
  end

  local function stored_codec(topic, partition)
    local wanted =
      { { topic = topic, partitions = { { partition = partition, partition_max_bytes = 1 } } } }
    local how = { leader = { topic, partition }, check = true }
    local response =
      assert(consuming.client(real.shared()):request("Fetch", { topics = wanted }, how))
    return CODECS[response.responses[1].partitions[1].records:byte(23) % 8 + 1]
  end

  it("come back exactly from Java in every codec, without its aborted transaction", function()
    local cluster, count = real.shared(), 2000
    local topic = cluster:topic { partitions = #CODECS + 1, configs = { ["retention.ms"] = -1 } }
    process.output(
      process.java("WriteEachCodec", cluster.bootstrap_servers, topic, count, unpack(CODECS)),
      { timeout = 180 }
    )

    for number, codec in ipairs(CODECS) do
      assert.equal(codec, stored_codec(topic, number - 1))
      local expected, actual = {}, {}
      for i = 0, count - 1 do
        expected[i + 1] = {
          topic = topic,
          partition = number - 1,
          offset = i,
          timestamp_ms = 1e12 + i,
          key = i % 7 ~= 0 and "key-" .. i or nil,
          value = i % 11 ~= 0 and (i .. "\0\255 "):rep(i % 300) or nil,
          headers = i % 3 ~= 0 and {}
            or { { key = "n", value = tostring(i) }, { key = "null", value = kafka.null } },
        }
      end
      for i, record in ipairs(read_all(topic, number - 1)) do
        actual[i] = record:to_table()
      end
      assert.same(expected, actual)
    end

    local committed = require "spec.support.eventually"(function()
      local records = read_all(topic, #CODECS)
      return #records == 2 and records
    end)
    assert.same({ "first", "third" }, { committed[1].value, committed[2].value })
    assert.equal(
      "aborted",
      read_all(topic, #CODECS, { isolation_level = "read_uncommitted" })[2].value
    )
  end)

  it("come back exactly from kcat in every codec", function()
    local cluster, lines = real.shared(), {}
    local topic = cluster:topic { partitions = #CODECS }
    for i = 1, 3000 do
      lines[i] = ("key-%d:%s"):format(i, (i .. "\255 "):rep(20 + i % 100))
    end
    for number, codec in ipairs(CODECS) do
      local kcat = { "kcat", "-P", "-b", cluster.bootstrap_servers, "-t", topic, "-p", number - 1 }
      table.move(
        { "-K:", "-H", "via=kcat", "-X", "compression.codec=" .. codec },
        1,
        5,
        #kcat + 1,
        kcat
      )
      process.output(kcat, { stdin = table.concat(lines, "\n") .. "\n" })
      assert.equal(codec, stored_codec(topic, number - 1))
      local actual = {}
      for i, record in ipairs(read_all(topic, number - 1)) do
        actual[i] = record:header("via") == "kcat" and record.key .. ":" .. record.value
      end
      assert.same(lines, actual)
    end
  end)

  it("carry the broker's time in a topic with log-append times", function()
    local topic = real.shared():topic { configs = { ["message.timestamp.type"] = "LogAppendTime" } }
    consuming.write(consuming.client(real.shared()), topic, 1, 2)
    local seen = process.output {
      "kcat",
      "-Ceq",
      "-b",
      real.shared().bootstrap_servers,
      "-t",
      topic,
      "-f",
      "%T ",
    }
    local records = read_all(topic, 0)
    assert.equal(seen, ("%d %d "):format(records[1].timestamp_ms, records[2].timestamp_ms))
    assert.equal("log_append", records[2].timestamp_type)
  end)
end)
