local Core = require "kafmoon.client.core"
local Scene = require "spec.support.scene"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"

describe("requests on a connection", function()
  local scene, cluster
  local ON_1 = { node = 1 }

  before_each(function()
    scene = Scene.new()
    cluster = scene.cluster
    cluster:create_topic("orders", { partitions = 3 })
  end)

  after_each(function()
    scene:close()
  end)

  -- Sends requests that are numbered from 1, and lists them in the order in which they end.
  local function send_many(client, count, options)
    local ended = {}
    for i = 1, count do
      client:send("ListOffsets", Scene.offsets(), options or ON_1, function(response, err)
        table.insert(ended, { number = i, response = response, error = err })
      end)
    end
    return function(expected)
      eventually(function()
        return #ended >= (expected or count)
      end)
      client:poll(0.01)
      for i, outcome in ipairs(ended) do
        assert.equal(i, outcome.number)
      end
      assert.equal(expected or count, #ended)
      return ended
    end
  end

  it("go five at a time, and end in order", function()
    local client, release = scene:connected_client(), scene:hold "ListOffsets"
    local await = send_many(client, 12)
    scene:await("sent", { api = "ListOffsets" }, 5)
    client:poll(0.02)
    assert.same({ 5, 7 }, { Scene.node(client, 1).in_flight, Scene.node(client, 1).queued })
    assert.is_false(client:ready(1))
    release()
    assert.is_table(await()[12].response)
  end)

  it("fail once each, oldest first, when it is lost, and metadata is refreshed", function()
    local client = scene:connected_client()
    local before = #cluster:requests "Metadata"
    cluster:fail { api = "ListOffsets", error = "DISCONNECTED" }
    for _, outcome in ipairs(send_many(client, 5)()) do
      assert.equal("DISCONNECTED", outcome.error.name)
      assert.is_true(outcome.error.maybe_applied and outcome.error.retriable)
      assert.matches("broker 1 at " .. scene:address(1), outcome.error.message, 1, true)
    end
    eventually(function()
      return #cluster:requests "Metadata" > before
    end)
  end)

  it("survive its loss if they were still queued", function()
    local client = scene:connected_client()
    cluster:fail { api = "ListOffsets", error = "DISCONNECTED" }
    local ended = send_many(client, 7)()
    assert.is_table(ended[5].error)
    assert.is_table(ended[6].response)
  end)

  it("are emptied out by disconnect", function()
    local client = scene:connected_client()
    scene:hold "ListOffsets"
    local await = send_many(client, 3)
    scene:await("sent", { api = "ListOffsets" }, 3)
    assert(client:disconnect(1))
    assert.equal(0, Scene.node(client, 1).in_flight)
    assert.matches("this client closed", await()[3].error.message)
  end)

  it("report a disconnect even for a caller's own Metadata request", function()
    local client = scene:connected_client()
    cluster:fail { api = "Metadata", error = "DISCONNECTED" }
    assert.equal("DISCONNECTED", select(2, client:request("Metadata", { topics = {} })).name)
  end)

  it("time out together, which closes it", function()
    local client = scene:connected_client { request_timeout_ms = 300 }
    cluster:fail { api = "ListOffsets", error = "TIMED_OUT" }
    for _, outcome in ipairs(send_many(client, 3)()) do
      assert.equal("TIMED_OUT", outcome.error.name)
      assert.is_true(outcome.error.disconnected and outcome.error.maybe_applied)
      assert.matches("request_timeout_ms", outcome.error.message)
    end
    assert.equal(1, #scene:seen("state", { state = "DISCONNECTED" }))
  end)

  it("get longer when they wait at the broker, and hold nothing else up", function()
    local client = scene:connected_client { request_timeout_ms = 300 }
    local topics =
      { { topic = "orders", partitions = { { partition = 0, partition_max_bytes = 99 } } } }
    local body = { max_wait_ms = 700, min_bytes = 1, topics = topics }
    local fetch = Scene.send(client, "Fetch", body, ON_1)
    scene:await("sent", { api = "Fetch" })
    assert(client:request("ListOffsets", Scene.offsets(), ON_1))
    assert.equal(0, fetch.calls)
    assert(fetch.wait())
  end)

  it("end alone at their own timeout, and the late reply is dropped", function()
    local client, release = scene:connected_client(), scene:hold "ListOffsets"
    local hasty = Scene.send(client, "ListOffsets", Scene.offsets(), { node = 1, timeout = 0.05 })
    local patient = Scene.send(client, "Metadata", { topics = {} }, ON_1)
    local _, err = hasty.wait()
    assert.matches("^ListOffsets timed out after .* the reply of broker 1 at", err.message)
    assert.is_true(err.maybe_applied)
    release()
    assert.is_table(patient.wait().brokers)
    assert.equal(1, hasty.calls)
    assert.same({}, scene:seen("state", { state = "DISCONNECTED" }))
  end)

  it("are never sent once they have timed out in the queue", function()
    local client = scene:connected_client { max_in_flight_requests_per_connection = 1 }
    local release, await = scene:hold "ListOffsets", send_many(client, 1)
    local _, err = client:request("Produce", Scene.produce(), { node = 1, timeout = 0.02 })
    assert.matches("to answer 1 earlier requests", err.message)
    assert.is_false(err.maybe_applied)
    release()
    await()
    assert.same({}, cluster:requests "Produce")
  end)

  it("are refused once the queue is full, where they cannot wait for room", function()
    local client = scene:connected_client { max_queued_requests = 2 }
    local release, await = scene:hold "ListOffsets", send_many(client, 7)
    local _, err = client:request("ApiVersions", {}, ON_1)
    assert.equal("BUFFER_FULL", err.name)
    assert.matches("max_queued_requests", err.message)
    assert(client:request("ApiVersions", {}, { node = 2 }))
    release()
    await()
  end)

  it("make send wait for room in a full queue", function()
    local client = scene:connected_client { max_queued_requests = 2 }
    assert.is_table(send_many(client, 100)()[100].response)
  end)

  it("end once written if they expect no reply", function()
    local client = scene:connected_client()
    local silent = Scene.send(client, "Produce", Scene.produce(0), ON_1)
    local response = assert(client:request("Produce", Scene.produce(1), ON_1))
    assert.same({}, silent.wait())
    assert.equal(1, response.responses[1].partition_responses[1].base_offset)
  end)

  it("wrap their correlation ids before those that SASL reserves", function()
    Core.first_correlation_id = 2 ^ 31 - 11
    local client = scene:client { bootstrap_servers = scene:address(1) }
    client:core()
    Core.first_correlation_id = 0
    send_many(client, 4, {})()
    local ids = require("pl.tablex").imap(function(request)
      return request.correlation_id
    end, cluster:requests())
    assert.same({ 2 ^ 31 - 11, 2 ^ 31 - 10, 2 ^ 31 - 9, 0, 1 }, ids)
  end)

  describe("when throttled", function()
    local function throttle_once(api, ms)
      local remove
      remove = cluster:intercept(api, function(_, context)
        remove()
        context:throttle(ms)
      end)
    end

    it("wait until the throttle ends", function()
      local client = scene:connected_client()
      throttle_once("ListOffsets", 300)
      assert(client:request("ListOffsets", Scene.offsets(), ON_1))
      assert(client:request("ListOffsets", Scene.offsets(), ON_1))
      local throttle = scene:seen("throttle", { node = 1, seconds = 0.3 })[1]
      assert.is_true(scene:seen("sent", { api = "ListOffsets" })[2].time - throttle.time > 0.29)
      assert.equal(0.3, client:stats().nodes[1].throttled_seconds)
    end)

    it("do not count that time towards their timeouts", function()
      local client = scene:connected_client { request_timeout_ms = 300 }
      throttle_once("ListOffsets", 1500)
      cluster:intercept("Produce", function(_, context)
        context:delay(0.7)
      end)
      Scene.send(client, "ListOffsets", Scene.offsets(), ON_1)
      assert(client:request("Produce", Scene.produce(), ON_1))
    end)

    it("do not wait in versions where the broker already has", function()
      local client = scene:connected_client()
      throttle_once("ListOffsets", 1e6)
      assert(client:request("ListOffsets", Scene.offsets(), { node = 1, version = 2 }))
      assert.is_true(client:ready(1))
      throttle_once("ListOffsets", 1e6)
      assert(client:request("ListOffsets", Scene.offsets(), { node = 1, version = 3 }))
      assert.is_false(client:ready(1))
    end)
  end)

  describe("given a bad reply", function()
    local function resized(bytes, length)
      return string.char(0, 0, math.floor(length / 256), length % 256) .. bytes:sub(5, 4 + length)
    end
    for description, case in pairs {
      ["that is truncated"] = { says = "malformed ListOffsets" },
      ["that is oversized"] = { "\127\255\255\255", says = "max_response_bytes" },
      ["of a negative length"] = { "\255\255\255\254", says = "negative length" },
      ["that is empty"] = { "\0\0\0\0", says = "0 bytes is too short" },
      ["to another request"] = { "\0\0\0\5\0\1\2\3\0", says = "correlation id 66051" },
      ["with bytes left over"] = {
        function(bytes)
          return resized(bytes .. "x", #bytes - 3)
        end,
        says = "malformed ListOffsets",
      },
    } do
      it(description .. ", close that connection alone", function()
        local client = scene:connected_client()
        local remove = cluster:intercept("ListOffsets", function(_, context)
          context:corrupt(case[1])
        end)
        for _, outcome in ipairs(send_many(client, 2)()) do
          assert.equal("PROTOCOL_ERROR", outcome.error.name)
          assert.matches(case.says, outcome.error.message)
          assert.matches(scene:address(1), outcome.error.message, 1, true)
        end
        assert.equal(1, #scene:seen("state", { state = "DISCONNECTED" }))
        remove()
        assert(client:request("ListOffsets", Scene.offsets(), ON_1))
      end)
    end

    it("that the broker cuts off, get the whole replies before it", function()
      local client, count = scene:connected_client(), 0
      cluster:intercept("ListOffsets", function(_, context)
        count = count + 1
        if count == 3 then return context:disconnect() end
        context:corrupt(function(bytes)
          return count == 1 and bytes or bytes:sub(1, -5)
        end)
      end)
      local ended = send_many(client, 3)()
      assert.is_table(ended[1].response)
      assert.matches("cut short", ended[2].error.message)
    end)
  end)

  it("carry frames that are far larger than any buffer", function()
    scene:close()
    scene = Scene.new { brokers = 1, max_message_bytes = 2 ^ 25 }
    scene.cluster:create_topic "orders"
    local client = scene:client { send_buffer_bytes = 4096, receive_buffer_bytes = 65536 }
    local value = require("kafmoon.security.crypto").random(3 * 2 ^ 20)
    local records = kafka.batch.encode { { value = value } }
    assert(client:request("Produce", Scene.produce(1, records), { node = 1, check = true }))
    local topics =
      { { topic = "orders", partitions = { { partition = 0, partition_max_bytes = 1 } } } }
    local fetched = assert(client:request("Fetch", { topics = topics }, ON_1))
    assert.is_true(kafka.batch.decode(fetched.responses[1].partitions[1].records)[1].value == value)
  end)
end)
