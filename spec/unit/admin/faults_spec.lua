local eventually = require "spec.support.eventually"
local free_port = require "spec.support.free_port"
local kafka = require "kafmoon"
local mock = require "kafmoon.mock"

describe("admin", function()
  local cluster, client, admin

  before_each(function()
    cluster = assert(mock.cluster { brokers = 3 })
    client = kafka.client { bootstrap_servers = cluster.bootstrap_servers, retry_backoff_ms = 1 }
    client:on("log", function() end)
    admin = client:admin()
  end)

  after_each(function()
    client:close()
    cluster:close()
  end)

  it("retries only the items that failed", function()
    cluster:fail { api = "CreateTopics", topic = "b", error = "NOT_CONTROLLER", times = 2 }
    assert.is_nil(select(2, admin:create_topics { "a", "b" }))
    local requests = cluster:requests "CreateTopics"
    assert.same(
      { 3, 1, "b" },
      { #requests, #requests[3].request.topics, requests[3].request.topics[1].name }
    )
  end)

  it("does not repeat a change whose reply was lost, unless that is safe", function()
    cluster:fail { api = "CreateTopics", error = "DISCONNECTED", after = true, times = 2 }
    local _, err = admin:create_topic "a"
    assert.same(
      { "DISCONNECTED", true, 1 },
      { err.name, err.maybe_applied, #cluster:requests "CreateTopics" }
    )
    assert(admin:create_topic("b", { if_not_exists = true }))
  end)

  it("returns from creating a topic only when every broker knows it", function()
    cluster:fail {
      api = "Metadata",
      node = 3,
      topic = "a",
      error = "UNKNOWN_TOPIC_OR_PARTITION",
      times = 3,
    }
    cluster:fail { api = "ListOffsets", error = "NOT_LEADER_OR_FOLLOWER", times = 2 }
    assert(admin:create_topic "a")
    assert.is_true(#cluster:requests "ListOffsets" >= 3)
    cluster:fail {
      api = "Metadata",
      node = 3,
      topic = "b",
      error = "UNKNOWN_TOPIC_OR_PARTITION",
      times = math.huge,
    }
    local _, err = admin:create_topic("b", { timeout = 1 })
    assert.same({ "TIMED_OUT", true }, { err.name, err.maybe_applied })
  end)

  it("waits longer for a cluster that is slow to confirm a topic", function()
    cluster:intercept("ListOffsets", function(_, context)
      context:delay(2.1)
    end)
    assert(admin:create_topic "a")
  end)

  it("follows a leader and a controller that have gone", function()
    cluster:create_topic("a", { partitions = 3 })
    assert(admin:create_topic "b")
    cluster:stop_broker(1)
    local results, err = admin:list_offsets "a"
    assert.same({ 3 }, { #results, err })
    assert(admin:create_topic "c")
  end)

  it("asks the caller's policy, and keeps one deadline over all attempts", function()
    cluster:create_topic "a"
    cluster:fail { api = "ListOffsets", error = "KAFKA_STORAGE_ERROR", times = math.huge }
    local _, err = admin:list_offsets("a", { retry = kafka.retry.limit(2) })
    assert.same({ "KAFKA_STORAGE_ERROR", 2 }, { err.name, #cluster:requests "ListOffsets" })
    assert.is_table(select(2, admin:list_offsets("a", { timeout = 0.2 })))
  end)

  it("names the address and the cause when no broker answers", function()
    local address = "127.0.0.1:" .. free_port()
    local lonely = kafka.client { bootstrap_servers = address }
    lonely:on("log", function() end)
    local _, err = lonely:admin():list_topics { timeout = 0.5 }
    lonely:close()
    assert.matches(address, err.message, 1, true)
    assert.matches("refused", err.message)
  end)

  it("ends a call when its client closes, or its task is cancelled", function()
    cluster:fail { api = "CreateTopics", error = "TIMED_OUT", times = 2 }
    local function start_call(count)
      local task = kafka.spawn(admin.create_topic, admin, "a")
      eventually(function()
        return #cluster:requests "CreateTopics" == count
      end)
      return task
    end
    local task = start_call(1)
    task:cancel()
    assert.equal("CANCELLED", select(2, task:wait(30)).name)
    client:disconnect(1)
    task = start_call(2)
    client:close(0)
    assert.equal("CLOSED", select(2, task:wait(30)).name)
    assert.equal("CLOSED", select(2, admin:list_topics()).name)
  end)

  it("names a mistake at the caller's line", function()
    for expected, mistake in pairs {
      ['did you mean "partitions"'] = { admin.create_topic, admin, "a", { partition = 1 } },
      ["with a colon"] = { admin.list_topics },
      ["given twice"] = { admin.delete_topics, admin, { "a", "a" } },
      ["one of the options"] = { admin.reset_offsets, admin, "g", "a" },
      ['"principal" is required'] = {
        admin.create_acls,
        admin,
        { resource_type = "cluster", operation = "all" },
      },
    } do
      local _, message = pcall(unpack(mistake))
      assert.matches("faults_spec.lua:%d+: .*" .. expected, message)
    end
  end)
end)
