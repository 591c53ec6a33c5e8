local kafka = require "kafmoon"
local process = require "spec.support.process"
local producing = require "spec.support.producing"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"

local CODECS = { "none", "gzip", "snappy", "lz4", "zstd" }

local function noise(length)
  local bytes = {}
  for i = 1, length do
    bytes[i] = string.char(math.random(0, 255))
  end
  return table.concat(bytes)
end

local function hex(bytes)
  if type(bytes) ~= "string" then return "-" end
  return "x" .. bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end)
end

describe("records that a producer writes to Kafka", function()
  after_each(producing.clean_up)

  -- Returns them in the order of their timestamps, which are unique.
  local function write_every_kind(cluster, topic, filler)
    local all, first_ms = {}, os.time() * 1000 - 100000
    for _, codec in ipairs(CODECS) do
      local repeated = { { key = "a", value = "1" }, { key = "a", value = kafka.null } }
      local records = {
        {},
        { key = "", value = "" },
        { key = "tombstone" },
        { value = "v", headers = repeated },
        { value = "v", headers = { { key = "é", value = "" }, { key = "b", value = filler(9) } } },
        { key = "large", value = filler(1000):rep(150) },
      }
      for length = 1, 70 do
        table.insert(records, { key = filler(length), value = filler(3 * length) })
      end
      for _, record in ipairs(records) do
        record.topic, record.timestamp_ms = topic, first_ms + #all
        table.insert(all, record)
      end
      local producer = producing.producer(cluster, { compression_type = codec })
      assert.is_nil(select(2, producer:send_batch(records)))
    end
    return all
  end

  it("are read by Java exactly, in every codec, on the partitions that Java picks", function()
    local cluster = real.shared()
    local topic = cluster:topic { partitions = 7 }
    local expected, read = {}, {}
    for _, record in ipairs(write_every_kind(cluster, topic, noise)) do
      local line = hex(record.key) .. " " .. hex(record.value)
      for _, header in ipairs(record.headers or {}) do
        line = ("%s %s %s"):format(line, hex(header.key), hex(header.value))
      end
      expected[record.timestamp_ms] = line
    end
    local java = process.java("DumpTopic", cluster.bootstrap_servers, topic)
    for line in process.output(java, { timeout = 120 }):gmatch "[^\n]+" do
      local partition, picked, timestamp, rest = line:match "^(%d+) (%d+) (%d+) (.*)"
      assert.equal(picked, partition)
      assert.is_nil(read[tonumber(timestamp)])
      read[tonumber(timestamp)] = rest
    end
    assert.same(expected, read)
  end)

  it("are read by kcat exactly, in every codec", function()
    local cluster, expected = real.shared(), {}
    local topic = cluster:topic()
    local function text(length)
      return (noise(length):gsub("[%z\n]", "."))
    end
    for i, record in ipairs(write_every_kind(cluster, topic, text)) do
      local key, value, headers = record.key, record.value, {}
      for j, header in ipairs(record.headers or {}) do
        headers[j] = header.key .. "=" .. (header.value == kafka.null and "NULL" or header.value)
      end
      expected[i] = ("%d %d %d %s %s %s"):format(
        record.timestamp_ms,
        key and #key or -1,
        value and #value or -1,
        key or "",
        value or "",
        table.concat(headers, ",")
      )
    end
    assert.same(expected, read_back(cluster, topic, "%T %K %S %k %s %h"))
  end)

  it("land where librdkafka puts them, with the crc32 partitioner", function()
    local cluster, lines = real.shared(), {}
    local topic = cluster:topic { partitions = 7 }
    local producer = producing.producer(cluster, { partitioner = "crc32" })
    for number = 1, 50 do
      assert(producer:send(topic, "key" .. number, "ours"))
      lines[number] = "key" .. number .. ":theirs\n"
    end
    assert(producer:flush())
    local kcat = { "kcat", "-P", "-K:", "-b", cluster.bootstrap_servers, "-t", topic }
    process.output(kcat, { stdin = table.concat(lines) })
    local places = require "pl.Set"(read_back(cluster, topic, "%k %p"))
    assert.equal(50, require("pl.tablex").size(places))
  end)

  it("are split to fit the topic's limit, and one that cannot fit fails alone", function()
    local cluster, records = real.shared(), {}
    local topic = cluster:topic { configs = { ["max.message.bytes"] = 4000 } }
    for number = 1, 5000 do
      records[number] = { topic = topic, value = tostring(number) }
    end
    table.insert(records, 2500, { topic = topic, value = ("x"):rep(5000) })
    local results, err = producing.producer(cluster):send_batch(records)
    assert.equal("MESSAGE_TOO_LARGE", err.name)
    assert.equal(err, results[2500].error)
    assert.same(producing.numbers(1, 5000), read_back(cluster, topic))
  end)

  it("fail alone when the broker rejects them, as a compacted topic does without a key", function()
    real.needs("2.4", "errors for single records")
    local cluster, records = real.shared(), {}
    local topic = cluster:topic { configs = { ["cleanup.policy"] = "compact" } }
    for number = 1, 100 do
      records[number] = { topic = topic, key = "k" .. number, value = tostring(number) }
    end
    table.insert(records, 40, { topic = topic, value = "no key" })
    local _, err = producing.producer(cluster):send_batch(records)
    assert.equal("INVALID_RECORD", err.name)
    assert.matches("without key", err.message)
    assert.same(producing.numbers(1, 100), read_back(cluster, topic))
  end)

  it("are acknowledged with the broker's time where the topic uses that", function()
    local cluster = real.shared()
    local topic = cluster:topic { configs = { ["message.timestamp.type"] = "LogAppendTime" } }
    local ack = assert(producing.producer(cluster):send_sync(topic, nil, "v", { timestamp_ms = 5 }))
    assert.same({ ("%d"):format(ack.timestamp_ms) }, read_back(cluster, topic, "%T"))
  end)

  for acks = 0, 1 do
    it(("create their topic and arrive in order, with acks = %d"):format(acks), function()
      local cluster = real.shared()
      local topic = acks == 0 and cluster:topic() or "created-by-a-producer"
      local producer, client = producing.producer(cluster, { acks = acks, batch_size = 500 })
      for number = 1, 2000 do
        assert(producer:send(topic, nil, tostring(number)))
      end
      assert(client:close())
      require "spec.support.eventually"(function()
        return #read_back(cluster, topic) >= 2000
      end)
      assert.same(producing.numbers(1, 2000), read_back(cluster, topic))
    end)
  end
end)
