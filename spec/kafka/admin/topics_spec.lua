local cjson = require "cjson"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

describe("admin, on a real cluster,", function()
  local cluster, client, admin

  local function seen_by_kcat(name)
    local view =
      cjson.decode(process.output { "kcat", "-L", "-J", "-b", cluster.bootstrap_servers })
    for _, topic in ipairs(view.topics) do
      if topic.topic == name then return topic end
    end
  end

  local function await_config(resource, name, expected)
    eventually(function()
      local value = assert(admin:describe_configs(resource)).configs[name]
      return value == expected, value
    end)
  end

  setup(function()
    cluster = real.shared_three()
    client = kafka.client { bootstrap_servers = cluster.bootstrap_servers }
    client:on("log", function() end)
    admin = client:admin()
  end)

  teardown(function()
    client:close()
  end)

  it("describes the cluster", function()
    local description = assert(admin:describe_cluster())
    assert.equal(cluster.id, description.cluster_id)
    assert.is_table(description.brokers[description.controller])
    for id, node in ipairs(cluster.nodes) do
      assert.same(
        { id = id, host = "127.0.0.1", port = node.port, rack = "rack-" .. id },
        description.brokers[id]
      )
    end
  end)

  it("creates a topic whose every partition takes a write at once, with no retry", function()
    local records = kafka.batch.encode { { value = "a" } }
    for i = 1, 3 do
      local name = "admin-new-" .. i
      assert.is_true(
        assert(admin:create_topic(name, { partitions = 3, replication_factor = 3 })).created
      )
      for _, partition in ipairs(assert(admin:describe_topic(name)).partitions) do
        local data = { { index = partition.partition, records = records } }
        local request =
          { acks = 1, timeout_ms = 30000, topic_data = { { name = name, partition_data = data } } }
        assert(client:request("Produce", request, { node = partition.leader, check = true }))
      end
    end
  end)

  it("lists and describes topics as kcat sees them", function()
    assert(admin:create_topic("admin-placed", { assignments = { { 2, 3 }, { 3, 1 } } }))
    local topic, other = assert(admin:describe_topic "admin-placed"), seen_by_kcat "admin-placed"
    assert.same({ 2, 2 }, { topic.partition_count, #other.partitions })
    assert.same(
      { { 2, 3 }, { 3, 1 } },
      { topic.partitions[1].replicas, topic.partitions[2].replicas }
    )
    assert.same({ 2, 2 }, { topic.partitions[1].leader, other.partitions[1].leader })
    topic.partitions = nil
    local listed = {}
    for _, entry in ipairs(assert(admin:list_topics())) do
      assert.is_false(entry.internal)
      listed[entry.name] = entry
    end
    assert.same(topic, listed["admin-placed"])
  end)

  it("gives a result for each topic", function()
    local taken = cluster:topic()
    local results, err = admin:create_topics(
      { "admin-each", taken, "no spaces", { name = "admin-wide", replication_factor = 9 } },
      { partitions = 1, replication_factor = 1 }
    )
    assert.is_true(results[1].created)
    assert.same({ "TOPIC_ALREADY_EXISTS", taken }, { err.name, err.topic })
    assert.equal("INVALID_TOPIC_EXCEPTION", results[3].error.name)
    assert.equal("INVALID_REPLICATION_FACTOR", results[4].error.name)
    results = admin:describe_topics { "admin-each", "admin-wide" }
    assert.same(
      { 1, "UNKNOWN_TOPIC_OR_PARTITION" },
      { results[1].partition_count, results[2].error.name }
    )
    assert.is_nil(seen_by_kcat "admin-wide")
  end)

  it("creates with the broker's defaults, only if needed, or only in theory", function()
    real.needs("3.3", "validate_only in KRaft")
    assert.is_false(assert(admin:create_topic("admin-maybe", { validate_only = true })).created)
    assert.is_true(assert(admin:create_topic("admin-maybe", { if_not_exists = true })).created)
    assert.is_false(assert(admin:create_topic("admin-maybe", { if_not_exists = true })).created)
    assert.equal(3, #seen_by_kcat("admin-maybe").partitions[1].replicas)
  end)

  it("adds partitions", function()
    local name = cluster:topic { replication_factor = 1 }
    assert(admin:add_partitions(name, { total = 3, assignments = { { 3 }, { 2 } } }))
    assert.equal(2, seen_by_kcat(name).partitions[3].leader)
    assert.equal("INVALID_PARTITIONS", select(2, admin:add_partitions(name, { total = 2 })).name)
  end)

  it("deletes topics", function()
    local first, second = cluster:topic(), cluster:topic()
    assert.is_true(assert(admin:delete_topic(first)).deleted)
    assert.is_nil(seen_by_kcat(first))
    local results, err = admin:delete_topics { first, second }
    assert.same({ "UNKNOWN_TOPIC_OR_PARTITION", true }, { err.name, results[2].deleted })
    assert.is_false(assert(admin:delete_topic(first, { if_exists = true })).deleted)
  end)

  it("changes some of a topic's configs and keeps the rest", function()
    local resource, configs =
      { topic = "admin-configs" }, { retention_ms = 2 ^ 40, ["segment.ms"] = 60000 }
    assert(admin:create_topic(resource.topic, { assignments = { { 1 } }, configs = configs }))
    assert(admin:alter_configs(resource, { segment_ms = kafka.null, max_message_bytes = 2000 }))
    await_config(resource, "max.message.bytes", "2000")
    await_config(resource, "segment.ms", "604800000")
    assert.same({
      {
        name = "retention.ms",
        value = "1099511627776",
        source = "topic",
        default = false,
        read_only = false,
        sensitive = false,
      },
    }, assert(admin:describe_configs(resource, { names = { "retention_ms" } })).entries)
  end)

  it("passes on why a config is refused", function()
    real.needs("3.3", "checking configs in KRaft")
    local _, err = admin:alter_configs({ topic = cluster:topic() }, { retention_ms = "soon" })
    assert.matches("retention.ms", err.message)
  end)

  it("appends to a list config", function()
    real.needs("2.3", "appending to a config")
    local resource = { topic = cluster:topic { configs = { ["cleanup.policy"] = "delete" } } }
    assert(admin:alter_configs(resource, { cleanup_policy = { append = "compact" } }))
    await_config(resource, "cleanup.policy", "delete,compact")
  end)

  it("reads and changes each broker's own configs, and their default", function()
    real.needs("3.2", "dynamic broker configs in KRaft")
    local name = "log.flush.interval.messages"
    local results =
      assert(admin:describe_configs({ { broker = 3 }, { broker = 1 } }, { names = { "node.id" } }))
    assert.same({ "3", "1" }, { results[1].configs["node.id"], results[2].configs["node.id"] })
    assert(admin:alter_configs({ broker = "default" }, { [name] = 4000000 }))
    assert(admin:alter_configs({ broker = 2 }, { [name] = 3000000 }))
    await_config({ broker = 1 }, name, "4000000")
    await_config({ broker = 2 }, name, "3000000")
    assert.is_nil(
      select(
        2,
        admin:alter_configs({ { broker = 2 }, { broker = "default" } }, { [name] = kafka.null })
      )
    )
    await_config({ broker = 2 }, name, "9223372036854775807")
  end)

  it("changes a group's configs and a broker's loggers", function()
    real.needs("4.0", "group configs")
    assert(admin:alter_configs({ group = "admin-tuned" }, { consumer_session_timeout_ms = 50000 }))
    await_config({ group = "admin-tuned" }, "consumer.session.timeout.ms", "50000")
    assert.is_table(assert(admin:describe_configs { broker_logger = 1 }).configs)
  end)

  it("moves replicas, and elects the preferred leader", function()
    real.needs("3.3", "elections in KRaft")
    assert(admin:create_topic("admin-moved", { assignments = { { 1, 2 } } }))
    assert.is_nil(
      select(
        2,
        admin:reassign_partitions { topic = "admin-moved", partition = 0, replicas = { 3, 1 } }
      )
    )
    eventually(function()
      local partition = seen_by_kcat("admin-moved").partitions[1]
      return #partition.replicas == 2 and partition.replicas[1].id == 3
    end)
    assert.same(
      { { topic = "admin-moved", partition = 0, elected = true } },
      admin:elect_leaders "admin-moved"
    )
    eventually(function()
      return seen_by_kcat("admin-moved").partitions[1].leader == 3
    end)
    assert.is_false(admin:elect_leaders("admin-moved", { type = "unclean" })[1].elected)
    for _, result in ipairs(assert(admin:elect_leaders())) do
      assert.is_nil(result.error)
    end
  end)

  it("lists and cancels a reassignment that cannot end", function()
    real.needs("2.4", "reassignment")
    assert(admin:create_topic("admin-stuck", { assignments = { { 1 } } }))
    finally(function()
      cluster:heal()
    end)
    cluster:stop(3)
    assert.is_nil(
      select(
        2,
        admin:reassign_partitions { topic = "admin-stuck", partition = 0, replicas = { 3 } }
      )
    )
    assert.same({
      {
        topic = "admin-stuck",
        partition = 0,
        replicas = { 3, 1 },
        adding_replicas = { 3 },
        removing_replicas = { 1 },
      },
    }, admin:list_reassignments())
    assert.is_true(admin:cancel_reassignments("admin-stuck")[1].cancelled)
    assert.is_false(admin:cancel_reassignments("admin-stuck")[1].cancelled)
    assert.same({}, admin:list_reassignments())
  end)
end)
