local Scene = require "spec.support.scene"
local kafka = require "kafmoon"

describe("routing", function()
  local scene, cluster

  before_each(function()
    scene = Scene.new()
    cluster = scene.cluster
    cluster:create_topic("orders", { partitions = 3 })
  end)

  after_each(function()
    scene:close()
  end)

  local function last_node(api)
    local requests = cluster:requests(api)
    return requests[#requests].node
  end

  local function to_leader(client, topic, partition, options)
    options = options or {}
    options.leader, options.check = { topic, partition }, true
    return client:request("ListOffsets", Scene.offsets(topic, partition), options)
  end

  describe("to any broker", function()
    it("picks the one with the fewest requests in flight", function()
      local client = scene:connected_client()
      scene:hold "ListOffsets"
      for _, node in ipairs { 1, 1, 3 } do
        Scene.send(client, "ListOffsets", Scene.offsets(), { node = node })
      end
      assert(client:request("Metadata", { topics = {} }))
      assert.equal(2, last_node "Metadata")
    end)

    it("passes over those that are throttled or backing off", function()
      local client = scene:connected_client { reconnect_backoff_ms = 1e6 }
      cluster:intercept("ListOffsets", function(_, context)
        context:throttle(1e6)
      end)
      assert(client:request("ListOffsets", Scene.offsets(), { node = 1 }))
      client:disconnect(3)
      for _ = 1, 10 do
        assert(client:request("Metadata", { topics = {} }))
        assert.equal(2, last_node "Metadata")
      end
    end)

    it("tries each that is down once in a round", function()
      for node = 1, 3 do
        cluster:stop_broker(node)
      end
      Scene.send(scene:client { reconnect_backoff_ms = 10 }, "Metadata")
      local attempts = scene:await("state", { state = "CONNECTING" }, 9)
      for first = 1, 7, 3 do
        local sum = attempts[first].node + attempts[first + 1].node + attempts[first + 2].node
        assert.same({ -6, true }, { sum, attempts[first].node ~= attempts[first + 1].node })
      end
    end)

    it("gets past a bootstrap address that is down", function()
      cluster:stop_broker(1)
      cluster:stop_broker(2)
      assert(scene:client():request("Metadata", {}, { fail_fast = true }))
    end)

    it("gets past a bootstrap address that hangs, without waiting out its setup timeout", function()
      local hung
      cluster:intercept("ApiVersions", function(_, context)
        hung = hung or context.node
        if context.node == hung then context:drop() end
      end)
      assert(scene:client({ socket_connection_setup_timeout_ms = 1e6 }):request "Metadata")
    end)

    describe("when the brokers are not the bootstrap addresses", function()
      local client

      before_each(function()
        cluster:intercept("Metadata", function(_, context)
          table.remove(context:handle().brokers, 1)
        end)
        client = scene:client {
          bootstrap_servers = scene:address(1),
          max_in_flight_requests_per_connection = 1,
        }
        assert(client:request("ApiVersions", {}, { node = 2 }))
        client:disconnect(-1)
        cluster:stop_broker(3)
      end)

      it("returns to those addresses once every broker has failed", function()
        cluster:stop_broker(2)
        scene:await("state", { node = 2, state = "DISCONNECTED" })
        assert(client:request("ApiVersions"))
        assert.equal(1, last_node "ApiVersions")
      end)

      it("does not while one is ready, though full", function()
        local release = scene:hold "ListOffsets"
        Scene.send(client, "ListOffsets", Scene.offsets(), { node = 2 })
        local outcome = Scene.send(client, "ApiVersions")
        scene:await("state", { node = 3, state = "DISCONNECTED" }, 3)
        release()
        assert(outcome.wait())
        assert.equal(1, #scene:seen("state", { node = -1, state = "CONNECTING" }))
      end)
    end)

    it("starts over when a broker says to", function()
      local client = scene:connected_client()
      local remove
      remove = cluster:intercept("Metadata", function(_, context)
        remove()
        context:handle().error_code = kafka.errors.REBOOTSTRAP_REQUIRED.code
      end)
      assert.equal(3, #assert(client:metadata({}, { refresh = true })).brokers)
      assert.equal(3, #scene:seen("state", { state = "DISCONNECTED" }))
    end)
  end)

  it("reaches a node by id, or says that there is none", function()
    local client = scene:client { bootstrap_servers = scene:address(1) }
    assert(client:request("ListOffsets", Scene.offsets(), { node = 3 }))
    assert.equal(3, last_node "ListOffsets")
    assert.equal("UNKNOWN_NODE", select(2, client:request("ApiVersions", {}, { node = 9 })).name)
  end)

  it("connects to a node by id on ready", function()
    local client = scene:client { bootstrap_servers = scene:address(1) }
    assert.is_false(client:ready(3))
    scene:await("state", { node = 3, state = "READY" })
    assert.is_true(client:ready(3))
  end)

  it("waits for a node to come back", function()
    local client = scene:connected_client()
    cluster:stop_broker(2)
    scene:await("state", { node = 2, state = "DISCONNECTED" })
    local outcome = Scene.send(client, "ApiVersions", {}, { node = 2 })
    scene:await("state", { node = 2, state = "DISCONNECTED" }, 3)
    cluster:start_broker(2)
    assert(outcome.wait())
  end)

  it("reaches a partition's leader, and finds the new one after a refusal", function()
    local client = scene:client()
    assert(to_leader(client, "orders", 1))
    cluster:move_leader("orders", 1, 3)
    local _, err = to_leader(client, "orders", 1)
    assert.same({ "NOT_LEADER_OR_FOLLOWER", 2, "orders", 1 }, {
      err.name,
      err.node,
      err.topic,
      err.partition,
    })
    assert(to_leader(client, "orders", 1))
    assert.equal(3, last_node "ListOffsets")
  end)

  it("waits while a partition has no leader", function()
    local client = scene:client()
    cluster:move_leader("orders", 0, -1)
    local _, err = to_leader(client, "orders", 0, { timeout = 0.3 })
    assert.matches("waiting for the leader of partition 0 of orders", err.message)
    local task = kafka.spawn(to_leader, client, "orders", 0)
    kafka.sleep(0.05)
    cluster:move_leader("orders", 0, 2)
    assert(task:wait())
  end)

  it("names a topic or partition that does not exist, and creates neither", function()
    local client = scene:client()
    local missing = kafka.spawn(to_leader, client, "ordres", 0)
    assert.matches(
      "3 partitions, so none with the number 5",
      select(2, to_leader(client, "orders", 5)).message
    )
    assert.equal("UNKNOWN_TOPIC_OR_PARTITION", select(2, missing:wait()).name)
    assert.is_nil(client:metadata().topics.ordres)
  end)

  it("keeps the order of requests that wait for metadata", function()
    local client, outcomes = scene:client(), {}
    for i = 1, 20 do
      outcomes[i] = Scene.send(client, "Produce", Scene.produce(), { leader = { "orders", 0 } })
    end
    for i, outcome in ipairs(outcomes) do
      assert.equal(i - 1, outcome.wait().responses[1].partition_responses[1].base_offset)
    end
    assert.equal(1, #cluster:requests "Metadata")
  end)

  it("looks a coordinator up once, and again when it has moved", function()
    local client, coordinator = scene:client(), 2
    cluster:fail { api = "FindCoordinator", error = "COORDINATOR_NOT_AVAILABLE" }
    cluster:intercept("FindCoordinator", function(_, context)
      local found = context:handle().coordinators[1]
      found.node_id, found.port = coordinator, cluster.brokers[coordinator].port
    end)
    cluster:intercept("Heartbeat", function(_, context)
      return { error_code = context.node == coordinator and 0 or kafka.errors.NOT_COORDINATOR.code }
    end)
    local how = { coordinator = { group = "g" }, check = true, retry = kafka.retry.exponential() }
    for _ = 1, 3 do
      assert(client:request("Heartbeat", { group_id = "g" }, how))
    end
    assert.equal(2, #cluster:requests "FindCoordinator")
    coordinator = 3
    assert(client:request("Heartbeat", { group_id = "g" }, how))
    assert.equal(3, last_node "Heartbeat")
  end)

  it("passes on a lookup's refusal that cannot heal", function()
    cluster:fail { api = "FindCoordinator", error = "GROUP_AUTHORIZATION_FAILED" }
    local _, err = scene:client():request("ApiVersions", {}, { coordinator = { group = "g" } })
    assert.equal("GROUP_AUTHORIZATION_FAILED", err.name)
  end)

  it("reaches the controller", function()
    cluster:intercept("Metadata", function(_, context)
      context:handle().controller_id = 3
    end)
    assert(scene:client():request("ListOffsets", Scene.offsets(), { controller = true }))
    assert.equal(3, last_node "ListOffsets")
  end)

  it("gets metadata from another broker while one hangs", function()
    local client, hung = scene:connected_client(), nil
    cluster:intercept("Metadata", function(_, context)
      hung = hung or context.node
      if context.node == hung then context:drop() end
    end)
    assert.is_table(assert(client:metadata({ "orders" }, 20)).topics.orders)
    assert.not_equal(hung, last_node "Metadata")
  end)
end)
