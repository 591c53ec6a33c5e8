local Scene = require "spec.support.scene"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"

describe("a client", function()
  local scene, cluster, client

  before_each(function()
    scene = Scene.new { brokers = 1 }
    cluster, client = scene.cluster, scene:client()
    cluster:create_topic "orders"
  end)

  after_each(function()
    scene:close()
  end)

  local function misused(expected, fn, ...)
    local ok, message = pcall(function(...)
      fn(...)
    end, ...)
    assert.is_false(ok)
    assert.matches("^spec/unit/client/client_spec.lua:%d+: ", message)
    assert.matches(expected, message, 1, true)
  end

  it("names a wrong option, and the nearest right one", function()
    local function with(name, value)
      return { bootstrap_servers = "a:1", [name] = value }
    end
    misused('did you mean "request_timeout_ms"', kafka.client, with("request_timeout", 1))
    misused(
      '"request_timeout_ms" must be an integer',
      kafka.client,
      with("request.timeout.ms", "1")
    )
    misused("must be from 1 to", kafka.client, with("max_queued_requests", 0))
    misused('did you mean "Fetch"', kafka.client, with("max_api_versions", { fetch = 1 }))
    misused('"bootstrap_servers" is required', kafka.client, {})
    assert.equal(5, kafka.client(with("request.timeout.ms", 5)).options.request_timeout_ms)
  end)

  it("reads addresses as people write them, and names a wrong one", function()
    local given = { " a:1, PLAINTEXT://b ,[::1]:3\r\n", "a:1" }
    local shown = tostring(kafka.client { bootstrap_servers = given })
    assert.equal("kafmoon client of a:1,b:9092,[::1]:3", shown)
    for _, wrong in ipairs { "a:b", "a:0", "a:65536", "::1", ":1", "a:1;b:2", "http://a/b" } do
      misused(('"%s"'):format(wrong), kafka.client, { bootstrap_servers = wrong })
    end
    misused('"...@a:1"', kafka.client, { bootstrap_servers = "user:secret@a:1" })
  end)

  it("names a wrong API, field or request option", function()
    misused('did you mean "Metadata"', client.request, client, "metadata")
    misused('did you mean "topics"', client.request, client, "Metadata", { topic = {} })
    misused(
      "topics[1].name must be",
      client.send,
      client,
      "Metadata",
      { topics = { { name = 1 } } }
    )
    misused('did you mean "timeout"', client.request, client, "Metadata", {}, { timeout_ms = 1 })
    misused("only one of", client.request, client, "Metadata", {}, { node = 1, controller = true })
    misused("a timeout must be", client.request, client, "Metadata", {}, { timeout = -1 })
    misused("not v99", client.request, client, "Metadata", {}, { version = 99 })
    misused("with a colon, as in client:request()", client.request, "Metadata")
    misused('did you mean "state"', client.on, client, "states", print)
    assert.same({}, cluster:requests())
  end)

  it("uses the highest version that both sides speak and that carries every field", function()
    local function version(api, body, options)
      assert(client:request(api, body, options))
      local requests = cluster:requests(api)
      return requests[#requests].version
    end
    cluster:set_versions { Produce = { 0, 11 }, ListOffsets = { 1, 99 } }
    assert.equal(11, version("Produce", Scene.produce()))
    local newest = require("kafmoon.protocol").api("ListOffsets").max_version
    assert.equal(newest, version("ListOffsets", Scene.offsets()))
    assert.equal(12, version("Fetch", { topics = { { topic = "orders", partitions = {} } } }))
    assert.equal(8, version("Metadata", {}, { max_version = 8 }))
    assert.equal(4, version("Metadata", {}, { version = 4 }))
  end)

  it("fails a request that shares no version with the broker, and keeps the connection", function()
    client = scene:client { max_api_versions = { Metadata = 7, ListOffsets = -1 } }
    local _, err = client:request("Metadata", {}, { version = 9 })
    assert.equal("UNSUPPORTED_VERSION", err.name)
    assert.matches("Metadata v9 to v9, .* v0 to v7", err.message)
    assert.matches("does not support ListOffsets", select(2, client:request("ListOffsets")).message)
    assert.same({}, scene:seen("state", { state = "DISCONNECTED" }))
  end)

  it("sends a body as it was when send was called", function()
    local body = { topics = { { name = "orders" } } }
    local outcome = Scene.send(client, "Metadata", body)
    body.topics[1].name = false
    assert.equal("orders", outcome.wait().topics[1].name)
  end)

  it("runs callbacks during poll, never during send", function()
    local called = false
    client:send("ApiVersions", {}, function()
      called = true
    end)
    assert.is_false(called)
    assert.is_true(client:poll(1e6))
    assert.is_true(called)
  end)

  it("reports a callback or hook that raises, which harms nothing else", function()
    local remove = client:on("response", error)
    client:send("ApiVersions", {}, function()
      error "in the callback"
    end)
    assert(Scene.send(client, "ApiVersions").wait())
    assert.matches("a hook raised", scene.logged[1])
    assert.matches("in the callback", table.concat(scene.logged))
    remove()
    local count = #scene.logged
    assert(client:request "ApiVersions")
    assert.equal(count, #scene.logged)
  end)

  it("lets a callback wait, and close the client", function()
    local results
    client:send("ApiVersions", {}, function()
      results = { client:request "Metadata" ~= nil, client:close() }
    end)
    eventually(function()
      return results
    end)
    assert.same({ true, true }, results)
  end)

  it("can be closed from a hook", function()
    client:on("sent", function()
      client:close(0)
    end)
    scene:hold "Metadata"
    assert.equal("CLOSED", select(2, client:request "Metadata").name)
    assert.same({}, scene.logged)
  end)

  it("follows a request through its hooks and counters", function()
    for _ = 1, 10 do
      assert(client:request("ListOffsets", Scene.offsets(), { node = 1 }))
    end
    local id = scene:seen("request", { api = "ListOffsets" })[1].id
    local sent, response =
      scene:seen("sent", { id = id })[1], scene:seen("response", { id = id })[1]
    assert.same({ 1, scene:address(1) }, { sent.node, response.address })
    local stats = client:stats()
    local api = stats.apis.ListOffsets
    assert.same({ 10, 10, 10 * sent.bytes, 10 * response.bytes }, {
      api.requests,
      api.responses,
      api.bytes_sent,
      api.bytes_received,
    })
    assert.is_true(0 < api.latency.p50 and api.latency.p50 <= api.latency.p99)
    assert.equal(api.latency.max, api.latency.p99)
    assert.same({ 10, 11 }, { stats.nodes[1].requests, stats.requests })
  end)

  it("withdraws the request of a task that is cancelled", function()
    local release = scene:hold "ApiVersions"
    local task = kafka.spawn(client.request, client, "Produce", Scene.produce())
    scene:await("state", { state = "CHECKING_API_VERSIONS" })
    task:cancel()
    assert.equal("CANCELLED", select(2, task:wait()).name)
    release()
    assert(client:request "Metadata")
    assert.same({}, cluster:requests "Produce")
  end)

  it("lets requests finish when it closes", function()
    local outcome = Scene.send(client, "Produce", Scene.produce())
    assert.is_true(client:close(30))
    assert.is_table(outcome.response)
  end)

  it("ends those that do not, and refuses any more", function()
    scene:hold "Produce"
    local outcome = Scene.send(client, "Produce", Scene.produce())
    local task = kafka.spawn(client.request, client, "Produce", Scene.produce())
    scene:await("sent", { api = "Produce" }, 2)
    local waiting = kafka.spawn(client.metadata, client, {}, { refresh = true })
    assert.is_true(client:close(0.01))
    assert.same(
      { 1, "CLOSED", true },
      { outcome.calls, outcome.error.name, outcome.error.maybe_applied }
    )
    assert.equal("CLOSED", select(2, task:wait()).name)
    assert.equal("CLOSED", select(2, waiting:wait()).name)
    assert.is_true(client:close())
    for _, method in ipairs { "request", "send" } do
      assert.equal("CLOSED", select(2, client[method](client, "Metadata")).name)
    end
    assert.equal("CLOSED", select(2, client:ready(1)).name)
    assert.equal("CLOSED", select(2, Scene.send(client, "Metadata").wait()).name)
  end)

  it("closes the rest, consumers first, when closing one fails", function()
    assert(client:request "Metadata")
    local order, children = {}, {}
    for i, kind in ipairs { "producer", "consumer", "producer" } do
      children[i] = {
        kind = kind,
        shutdown = function()
          table.insert(order, kind)
          return nil, kind .. " failed"
        end,
      }
      client:adopt(children[i])
    end
    assert.same({ nil, "consumer failed" }, { client:close() })
    assert.same({ "consumer", "producer", "producer" }, order)
    scene:await("state", { state = "DISCONNECTED" })
  end)

  it("finishes its requests and closes its sockets once it is dropped", function()
    local outcome = Scene.send(kafka.client { bootstrap_servers = scene:address(1) }, "Metadata")
    local core = setmetatable({}, { __mode = "v" })
    do
      local dropped = kafka.client { bootstrap_servers = scene:address(1) }
      assert(dropped:request "Metadata")
      core[1] = dropped:core()
    end
    eventually(function()
      collectgarbage()
      return core[1] == nil
    end)
    assert(outcome.wait())
  end)
end)

describe("an error", function()
  it("is listed by code and by name, with whether it is retriable", function()
    assert.same({ code = 6, name = "NOT_LEADER_OR_FOLLOWER", retriable = true }, kafka.errors[6])
    assert.equal(kafka.errors[29], kafka.errors.TOPIC_AUTHORIZATION_FAILED)
    assert.is_false(kafka.errors[29].retriable)
  end)

  it("works as text, on one harmless line", function()
    local err = require("kafmoon.errors").new(6, "é\n\27\255")
    assert.equal("<NOT_LEADER_OR_FOLLOWER: é\\n\\x1b\\xff>", "<" .. err .. ">")
  end)

  it("is shown when `assert` ends a script with it", function()
    local process = require "spec.support.process"
    local result = process.run(process.lua 'assert(nil, require("kafmoon.errors").new(6, "moved"))')
    assert.matches("NOT_LEADER_OR_FOLLOWER: moved", result.stderr)
  end)
end)
