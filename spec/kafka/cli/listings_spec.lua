local against = require "spec.support.against"
local cjson = require "cjson"
local kafka = require "kafmoon"
local List = require "pl.List"
local real = require "spec.support.kafka"

describe("on Kafka, kafmoon", function()
  local cluster, cli, topic

  setup(function()
    cluster = real.shared()
    cli, topic = against(cluster), cluster:topic { partitions = 2 }
    cli.write(topic, "a\nb\nc\n", "-p", "1")
    cli.output { "consume", topic, "--group", topic, "--count", "1" }
  end)

  local function find(rows, field, value)
    return List(rows):filter(function(row)
      return row[field] == value
    end)[1]
  end

  it("topics lists them as a table and as JSON", function()
    local shown = cli.output { "topics" }
    assert.matches("^name +partition_count +replication_factor\n", shown)
    assert.matches("\n" .. topic:gsub("%p", "%%%0") .. " +2 +1\n", shown)
    assert.not_matches("__consumer_offsets", shown)
    local rows = cli.json { "topics", "--internal" }
    assert.equal(2, find(rows, "name", topic).partition_count)
    assert.is_true(find(rows, "name", "__consumer_offsets").internal)
  end)

  it("topics shows one's partitions", function()
    local second = cli.json({ "topics", topic })[2]
    assert.same(
      { 1, 1, { 1 }, 0, 3 },
      { second.partition, second.leader, second.isr, second.start_offset, second.end_offset }
    )
    assert.equal(1, cli.run({ "topics", "no-such-topic" }).status)
  end)

  it("groups lists them, and shows one's lag", function()
    assert.equal("consumer", find(cli.json { "groups" }, "group_id", topic).protocol_type)
    assert.equal(2, find(cli.json { "groups", topic }, "partition", 1).lag)
    assert.matches(
      "^topic +partition +offset +end_offset +lag .* 1 +1 +3 +2 ",
      cli.output { "groups", topic }
    )
    assert.equal(1, cli.run({ "groups", "no-such-group" }).status)
  end)

  it("nodes shows each broker's state and latency", function()
    local node = cli.json({ "nodes" })[1]
    assert.same(
      { 1, cluster.nodes[1].port, "READY", 0 },
      { node.id, node.port, node.state, node.in_flight }
    )
    assert.is_true(node.latency_ms > 0)
    assert.matches(
      "^id +host +port +state +in_flight +latency_ms.*\n 1  127.0.0.1",
      cli.output { "nodes" }
    )
  end)

  it("request sends any API, with bytes as base64 both ways", function()
    local json = require "kafmoon.display.json"
    local records = json.base64(kafka.batch.encode { { value = "raw" } })
    local data = { { name = topic, partition_data = { { index = 0, records = records } } } }
    local body = cjson.encode { acks = -1, timeout_ms = 10000, topic_data = data }
    local response = cli.json { "request", "Produce", body, "--leader", topic .. "/0" }
    assert.equal(0, response.responses[1].partition_responses[1].base_offset)
    assert.matches("0 raw\n", cli.read(topic, "%p %s\n"))

    local wanted =
      { { topic = topic, partitions = { { partition = 0, partition_max_bytes = 9999 } } } }
    response = cli.json { "request", "Fetch", cjson.encode { topics = wanted }, "--node", "1" }
    local bytes = json.unbase64(response.responses[1].partitions[1].records)
    assert.equal("raw", kafka.batch.decode(bytes)[1].value)
  end)

  it("request prints a response that holds an error, and fails", function()
    local body = '{"topics":[{"name":"no-such-topic"}],"allow_auto_topic_creation":false}'
    local result = cli.run({ "request", "Metadata", "-" }, { stdin = body })
    assert.equal(1, result.status)
    assert.matches("no%-such%-topic.*UNKNOWN_TOPIC_OR_PARTITION", result.stdout)
    assert.matches("^kafmoon: UNKNOWN_TOPIC_OR_PARTITION[^\n]*\n$", result.stderr)
  end)
end)
