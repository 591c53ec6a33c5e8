local Scene = require "spec.support.scene"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"

describe("the metadata cache", function()
  local scene, cluster, client

  before_each(function()
    scene = Scene.new()
    cluster, client =
      scene.cluster, scene:client { retry_backoff_ms = 10, retry_backoff_max_ms = 80 }
    cluster:create_topic("orders", { partitions = 2 })
  end)

  after_each(function()
    scene:close()
  end)

  local function fresh()
    return assert(client:metadata({ "orders" }, { refresh = true })).topics.orders
  end

  local function rewrite(fields)
    return cluster:intercept("Metadata", function(_, context)
      require("pl.tablex").update(context:handle().topics[1].partitions[1], fields)
    end)
  end

  it("gives copies of brokers, topics and leaders, and asks once", function()
    local tasks = {}
    for i = 1, 50 do
      tasks[i] = kafka.spawn(client.metadata, client, { "orders" })
    end
    kafka.wait_all(tasks)[1].topics.orders.partitions[2].leader = 99
    local view = client:metadata { "orders" }
    assert.same({ id = 2, host = "127.0.0.1", port = cluster.brokers[2].port }, view.brokers[2])
    assert.equal(1, view.controller)
    local partition = view.topics.orders.partitions[2]
    assert.same({ 1, 2, 0 }, { partition.partition, partition.leader, partition.leader_epoch })
    assert.equal(1, #cluster:requests "Metadata")
  end)

  it("gives all topics, none, or the error of one that is missing", function()
    assert.is_table(client:metadata().topics.orders)
    assert.same({}, client:metadata({}).topics)
    local missing = client:metadata({ "new" }).topics.new
    assert.equal("UNKNOWN_TOPIC_OR_PARTITION", missing.error.name)
    cluster:create_topic "new"
    assert.equal(1, #client:metadata({ "new" }).topics.new.partitions)
  end)

  it("keeps a leader when a broker reports an older epoch", function()
    cluster:move_leader("orders", 0, 3)
    assert.equal(3, fresh().partitions[1].leader)
    local remove = rewrite { leader_id = 1, leader_epoch = 0 }
    assert.equal(3, fresh().partitions[1].leader)
    remove()
    rewrite { leader_id = 2, leader_epoch = 1 }
    assert.equal(2, fresh().partitions[1].leader)
  end)

  it("ignores the epochs of brokers too old to get them right", function()
    cluster:set_versions { Metadata = 8 }
    cluster:move_leader("orders", 0, 3)
    assert.equal(-1, fresh().partitions[1].leader_epoch)
    rewrite { leader_id = 1, leader_epoch = 0 }
    assert.equal(1, fresh().partitions[1].leader)
  end)

  it("starts a topic's epochs over when it has a new id", function()
    cluster:move_leader("orders", 0, 3)
    local before = fresh()
    cluster:delete_topic "orders"
    cluster:create_topic "orders"
    local after = fresh()
    assert.not_equal(before.id, after.id)
    assert.same(
      { 1, 1, 0 },
      { #after.partitions, after.partitions[1].leader, after.partitions[1].leader_epoch }
    )
  end)

  it("takes a reply without brokers for a failure", function()
    local remove
    remove = cluster:intercept("Metadata", function(_, context)
      remove()
      context:handle().brokers = {}
    end)
    assert.equal(3, #assert(client:metadata {}).brokers)
    assert.equal(2, #cluster:requests "Metadata")
  end)

  it("reports that it shares no version of Metadata with a broker", function()
    cluster:set_versions { Metadata = false }
    local _, err = client:metadata {}
    assert.equal("UNSUPPORTED_VERSION", err.name)
    assert.equal(err, client:core().metadata.last_error)
    assert.same({}, scene:seen("state", { state = "DISCONNECTED" }))
  end)

  it("backs off while the answers bring nothing new", function()
    cluster:move_leader("orders", 0, -1)
    Scene.send(client, "ApiVersions", {}, { leader = { "orders", 0 } })
    local asked = scene:await("sent", { api = "Metadata" }, 8)
    assert.is_true(asked[8].time - asked[1].time > 0.008 * 7)
  end)

  it("is refreshed by age while a topic is tracked, and not otherwise", function()
    client = scene:client { metadata_max_age_ms = 20, retry_backoff_ms = 1 }
    local metadata = client:core().metadata
    metadata:track "orders"
    scene:await("response", { api = "Metadata" }, 3)
    metadata:untrack "orders"
    kafka.sleep(0.05)
    local count = #scene:seen("sent", { api = "Metadata" })
    kafka.sleep(0.1)
    assert.equal(count, #scene:seen("sent", { api = "Metadata" }))
  end)

  it("lets the broker create only the topics that are to be written", function()
    local metadata = client:core().metadata
    metadata:track_all()
    metadata:track("written", true)
    metadata:track("read", false)
    eventually(function()
      return (metadata.topics.written or {}).partition_count == 1 and metadata.topics.read
    end)
    assert.is_nil(client:metadata(nil, { refresh = true }).topics.read)
  end)

  it("takes a leader hint only with a newer epoch and a known address", function()
    fresh()
    local metadata = client:core().metadata
    assert.is_false(metadata:hint("orders", 0, 2, 0))
    assert.is_false(metadata:hint("orders", 0, 9, 1))
    assert.is_true(metadata:hint("orders", 0, 2, 1))
    assert.equal(2, client:metadata({ "orders" }).topics.orders.partitions[1].leader)
  end)

  it("names the cause when no broker answers, and then falls silent", function()
    cluster:close()
    local _, err = client:metadata({}, 0.2)
    assert.equal("TIMED_OUT", err.name)
    assert.matches("Connection refused", err.message)
    eventually(function()
      local count = #scene:seen "state"
      kafka.sleep(0.3)
      return count == #scene:seen "state" and client:core().call_count == 0
    end)
  end)
end)
