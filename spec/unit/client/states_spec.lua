local Scene = require "spec.support.scene"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"

local function column(list, name)
  return require("pl.tablex").imap(function(item)
    return item[name]
  end, list)
end

describe("a connection", function()
  local scene, cluster

  before_each(function()
    scene = Scene.new()
    cluster = scene.cluster
  end)

  after_each(function()
    scene:close()
  end)

  local function assert_doubles(values, base, most)
    for i, value in ipairs(values) do
      local nominal = math.min(base * 2 ^ (i - 1), most)
      assert.is_true(
        value >= nominal * 0.8 - 1e-9 and value <= math.min(nominal * 1.2, most) + 1e-9
      )
    end
  end

  -- The backoffs after a request has kept trying a broker that is down.
  local function backoffs(options, count)
    options.bootstrap_servers = scene:address(1)
    Scene.send(scene:client(options), "ApiVersions", {}, { node = -1 })
    local lost = scene:await("state", { state = "DISCONNECTED" }, count)
    return { unpack(column(lost, "backoff"), 1, count) }
  end

  it("is not made until it is needed, and then at once", function()
    local client = scene:client { bootstrap_servers = scene:address(1), reconnect_backoff_ms = 1e6 }
    client:poll(0.01)
    assert.same({}, cluster:requests())
    assert.is_false(client:ready(-1))
    scene:await("state", { state = "READY" })
    assert.is_true(client:ready(-1))
    local states = column(scene:seen "state", "state")
    assert.same({ "CONNECTING", "CHECKING_API_VERSIONS", "READY" }, states)
  end)

  it("is neither ready nor backing off until ApiVersions is answered", function()
    local release = scene:hold "ApiVersions"
    local client = scene:client { bootstrap_servers = scene:address(1) }
    local outcome = Scene.send(client, "Metadata", { topics = {} })
    scene:await("state", { state = "CHECKING_API_VERSIONS" })
    assert.is_false(client:ready(-1))
    assert.is_nil(Scene.node(client, -1).last_error)
    assert.same({}, scene:seen "sent")
    release()
    assert(outcome.wait())
    assert.equal(1, #scene:seen("state", { state = "CONNECTING" }))
  end)

  it("is reused, with ApiVersions asked once", function()
    local client = scene:client { bootstrap_servers = scene:address(1) }
    for _ = 1, 20 do
      assert(client:request("Metadata", { topics = {} }, { node = 1 }))
    end
    assert.equal(1, #cluster:requests "ApiVersions")
    assert.equal(1, client:stats().connects)
  end)

  it("keeps its state and versions apart from other nodes'", function()
    cluster:set_versions({ Metadata = 7 }, 2)
    local client = scene:connected_client()
    client:disconnect(1)
    scene:await("state", { node = 1, state = "DISCONNECTED" })
    assert.same({ "DISCONNECTED", "READY", "READY" }, column(client:nodes(), "state"))
    assert.is_nil(Scene.node(client, 1).api_versions)
    assert.equal(7, Scene.node(client, 2).api_versions.Metadata.max)
    assert.is_true(Scene.node(client, 3).api_versions.Metadata.max > 7)
  end)

  it("reports a refusal as a disconnect that names the address", function()
    cluster:stop_broker(1)
    local client = scene:client { bootstrap_servers = scene:address(1) }
    local _, err = client:request("Metadata", {}, { fail_fast = true })
    assert.equal("DISCONNECTED", err.name)
    assert.matches(scene:address(1) .. ": Connection refused", err.message, 1, true)
    assert.is_false(err.maybe_applied)
    _, err = client:request("Metadata", {}, { timeout = 0.1 })
    assert.equal("TIMED_OUT", err.name)
    assert.matches("Connection refused", err.cause.message)
  end)

  it("closes when ApiVersions is refused, and callers never see that request", function()
    cluster:fail { api = "ApiVersions", error = "INVALID_REQUEST" }
    local client = scene:client { bootstrap_servers = scene:address(1) }
    assert(client:request("Metadata", { topics = {} }))
    assert.matches("error 42", scene:seen("state", { state = "DISCONNECTED" })[1].error.message)
    assert.same({ "Metadata" }, column(scene:seen "response", "api"))
  end)

  it("asks for ApiVersions again at the highest version that the broker lists", function()
    cluster:set_versions { ApiVersions = 3 }
    assert(scene:client():request("Metadata", { topics = {} }))
    local asked = cluster:requests "ApiVersions"
    assert.equal(3, asked[#asked].version)
    assert.equal(1, #scene:seen("state", { state = "CONNECTING" }))
  end)

  it("asks for ApiVersions v0 if the broker lists nothing", function()
    cluster:intercept("ApiVersions", function(_, context)
      if context.version == 0 then return end
      context:corrupt(function(bytes)
        return "\0\0\0\10" .. bytes:sub(5, 8) .. "\0\35\0\0\0\0"
      end)
    end)
    assert(scene:client():request("Metadata", { topics = {} }))
    assert.same({ 4, 0 }, column(cluster:requests "ApiVersions", "version"))
  end)

  it("gives up a handshake that stalls", function()
    scene:hold "ApiVersions"
    local client = scene:client { socket_connection_setup_timeout_ms = 30 }
    local _, err = client:request("Metadata", {}, { fail_fast = true })
    assert.equal("TIMED_OUT", err.name)
    assert.matches("API versions.*socket_connection_setup_timeout_ms", err.message)
  end)

  it("doubles its setup timeout up to the maximum, and starts over once ready", function()
    local dns = require "spec.support.dns"(nil)
    scene:finally(dns.close)
    local client = scene:client {
      bootstrap_servers = "broker.test:" .. cluster.brokers[1].port,
      dns_servers = dns.address,
      reconnect_backoff_ms = 1,
      socket_connection_setup_timeout_ms = 20,
      socket_connection_setup_timeout_max_ms = 150,
    }
    local outcome = Scene.send(client, "ApiVersions", {}, { node = -1 })
    local timeouts = column(scene:await("state", { state = "CONNECTING" }, 5), "timeout")
    assert_doubles(timeouts, 0.02, 0.15)
    assert.matches("no answer from DNS", Scene.node(client, -1).last_error.message)
    dns.addresses = { "127.0.0.1" }
    assert(outcome.wait())
    local attempts = #scene:seen("state", { state = "CONNECTING" })
    client:disconnect(-1)
    client:ready(-1)
    local again = scene:await("state", { state = "CONNECTING" }, attempts + 1)[attempts + 1]
    assert_doubles({ again.timeout }, 0.02, 0.15)
  end)

  it("doubles its backoff up to the maximum, and waits it out", function()
    cluster:stop_broker(1)
    local pauses = backoffs({ reconnect_backoff_ms = 4, reconnect_backoff_max_ms = 40 }, 7)
    assert_doubles(pauses, 0.004, 0.04)
    local attempts, total = scene:seen("state", { state = "CONNECTING" }), 0
    for i = 1, 6 do
      total = total + pauses[i]
    end
    assert.is_true(attempts[7].time - attempts[1].time >= total - 0.001)
  end)

  it("keeps doubling its backoff while connections die during ApiVersions", function()
    cluster:fail { api = "ApiVersions", error = "DISCONNECTED", times = math.huge }
    assert_doubles(
      backoffs({ reconnect_backoff_ms = 4, reconnect_backoff_max_ms = 99 }, 5),
      0.004,
      0.099
    )
  end)

  it("backs off by a constant if only the base is set", function()
    cluster:stop_broker(1)
    assert.same({ 0.005, 0.005, 0.005 }, backoffs({ reconnect_backoff_ms = 5 }, 3))
  end)

  it("does not restart its backoff when it is disconnected twice", function()
    local client = scene:connected_client()
    client:disconnect(2)
    client:poll(0.01)
    client:disconnect(2)
    client:poll(0.01)
    assert.equal(1, #scene:seen("state", { node = 2, state = "DISCONNECTED" }))
  end)

  it("can connect again after being closed while connecting", function()
    local release = scene:hold "ApiVersions"
    local client = scene:client { bootstrap_servers = scene:address(1) }
    local outcome = Scene.send(client, "Metadata", { topics = {} }, { node = -1 })
    scene:await("state", { state = "CHECKING_API_VERSIONS" })
    client:disconnect(-1)
    release()
    assert(outcome.wait())
    assert.equal(2, #scene:seen("state", { state = "CONNECTING" }))
  end)

  it("loses its backoff when its broker leaves the cluster", function()
    local client = scene:connected_client {
      bootstrap_servers = scene:address(1),
      reconnect_backoff_ms = 1e6,
    }
    cluster:stop_broker(2)
    scene:await("state", { node = 2, state = "DISCONNECTED" })
    assert.equal(2, #assert(client:metadata({}, { refresh = true })).brokers)
    cluster:start_broker(2)
    assert(client:request("ApiVersions", {}, { node = 2, timeout = 20 }))
  end)

  it("closes when idle, with no I/O to prompt it, and comes back without an error", function()
    local client =
      scene:client { bootstrap_servers = scene:address(1), connections_max_idle_ms = 50 }
    assert(client:request("ApiVersions"))
    kafka.sleep(0.2)
    assert.is_nil(scene:await("state", { state = "DISCONNECTED" })[1].error)
    assert(client:request("ApiVersions"))
    assert.equal(0, client:stats().disconnects)
  end)

  it("notices that the broker closed it while the script was busy", function()
    local client = scene:connected_client()
    cluster:stop_broker(2)
    cluster:start_broker(2)
    require("system").sleep(0.15)
    assert(client:request("ApiVersions", {}, { node = 2 }))
  end)

  it("follows its rules under any order of faults", function()
    local NEXT = {
      DISCONNECTED = { CONNECTING = true },
      CONNECTING = { CHECKING_API_VERSIONS = true, DISCONNECTED = true },
      CHECKING_API_VERSIONS = { READY = true, DISCONNECTED = true },
      READY = { DISCONNECTED = true },
    }
    math.randomseed(7)
    cluster:intercept("*", function(_, context)
      local fault = ({ "drop", "disconnect", "corrupt" })[math.random(30)]
      if fault then context[fault](context) end
    end)
    local client = scene:client {
      reconnect_backoff_ms = 1,
      retry_backoff_ms = 1,
      request_timeout_ms = 20,
      socket_connection_setup_timeout_ms = 20,
    }
    local outcomes, down = {}, {}
    for _ = 1, 1500 do
      local node, step = math.random(3), math.random(20)
      if step == 1 then
        client:disconnect(node)
      elseif step == 2 then
        cluster[down[node] and "start_broker" or "stop_broker"](cluster, node)
        down[node] = not down[node]
      elseif step < 8 then
        client:poll(math.random() / 500)
      else
        local options = { node = step < 15 and node or nil, timeout = math.random() / 5 }
        options.retry = step % 2 == 0 and kafka.retry.exponential { base = 0.001 }
        table.insert(outcomes, Scene.send(client, "Metadata", { topics = {} }, options))
      end
    end
    local answered = 0
    for _, outcome in ipairs(outcomes) do
      answered = answered + (outcome.wait() and 1 or 0)
    end
    eventually(function()
      return client:core().call_count == 0
    end)
    assert.is_true(answered > 0 and answered < #outcomes)
    for _, outcome in ipairs(outcomes) do
      assert.equal(1, outcome.calls)
    end
    for _, change in ipairs(scene:seen "state") do
      assert.is_true(NEXT[change.previous][change.state])
    end
    assert.same({}, scene.logged)
  end)
end)
