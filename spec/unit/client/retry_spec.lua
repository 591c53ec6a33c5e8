local Scene = require "spec.support.scene"
local errors = require "kafmoon.errors"
local kafka = require "kafmoon"

describe("retrying", function()
  local scene, cluster, client

  before_each(function()
    scene = Scene.new { brokers = 1 }
    cluster, client = scene.cluster, scene:client()
    cluster:create_topic "orders"
  end)

  after_each(function()
    scene:close()
  end)

  local function at_once()
    return 0
  end

  local function produce(policy, timeout)
    local options = { leader = { "orders", 0 }, check = true, retry = policy, timeout = timeout }
    return client:request("Produce", Scene.produce(), options)
  end

  it("never happens without a policy", function()
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS", message = "1 < 2\27[m" }
    local _, err = produce()
    assert.equal("NOT_ENOUGH_REPLICAS", err.name)
    assert.matches("refused Produce for orders, partition 0: 1 < 2\\x1b[m", err.message, 1, true)
    assert.is_table(err.response.responses)
    assert.equal(1, #cluster:requests "Produce")
  end)

  it("leaves error codes in the response unless asked to check", function()
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
    local response = assert(client:request("Produce", Scene.produce(), { retry = at_once }))
    assert.equal(19, response.responses[1].partition_responses[1].error_code)
  end)

  it("tells the policy of each failure, and waits as long as it says", function()
    cluster:fail { api = "Produce", error = "NOT_LEADER_OR_FOLLOWER", times = 2 }
    local failures = {}
    assert(produce(function(failure)
      table.insert(failures, failure)
      return 0.05
    end))
    local second = failures[2]
    assert.same(
      { 2, "Produce", 1, "orders", 0, false },
      { second.attempt, second.api, second.node, second.topic, second.partition, second.idempotent }
    )
    assert.is_true(second.elapsed >= 0.05)
    assert.equal(2, #scene:seen("retry", { delay = 0.05 }))
    assert.equal(2, client:stats().apis.Produce.retries)
  end)

  it("uses the client's policy unless the call says otherwise", function()
    client = scene:client { retry = at_once }
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
    assert(produce())
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
    assert.is_nil(produce(false))
  end)

  it("by default repeats a read, but not a write that may have happened", function()
    cluster:fail { api = "Produce", error = "DISCONNECTED", after = true }
    assert.is_true(select(2, produce(kafka.retry.exponential())).maybe_applied)
    assert.equal(1, cluster:partition("orders", 0).end_offset)
    cluster:fail { api = "ListOffsets", error = "DISCONNECTED" }
    assert(client:request("ListOffsets", Scene.offsets(), { retry = kafka.retry.exponential() }))
  end)

  it("remembers that an earlier attempt may have been carried out", function()
    cluster:fail { api = "Produce", error = "DISCONNECTED", after = true }
    local _, err = produce(function(failure)
      cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
      return failure.attempt == 1 and 0
    end)
    assert.same({ "NOT_ENOUGH_REPLICAS", true }, { err.name, err.maybe_applied })
  end)

  it("keeps to one deadline, even when the broker swallows a retry", function()
    cluster:intercept("Produce", function(_, context)
      context[#cluster:requests "Produce" == 1 and "disconnect" or "drop"](context)
    end)
    assert.equal("TIMED_OUT", select(2, produce(at_once, 1)).name)
    assert.equal(2, #cluster:requests "Produce")
  end)

  it("does not start a pause that would outlast the deadline", function()
    cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
    local _, err = produce(function()
      return 1e6
    end)
    assert.equal("NOT_ENOUGH_REPLICAS", err.name)
  end)

  it("offers failures to connect to the policy", function()
    cluster:stop_broker(1)
    local _, err = client:request("Metadata", {}, { retry = kafka.retry.limit(3, at_once) })
    assert.matches("Connection refused", err.message)
    assert.equal(2, #scene:seen "retry")
  end)

  for description, policy in pairs {
    raises = error,
    ["talks nonsense"] = tostring,
    waits = function()
      return assert(kafka.sleep(1))
    end,
  } do
    it("gives up, and says why, if the policy " .. description, function()
      cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
      assert.equal("NOT_ENOUGH_REPLICAS", select(2, produce(policy)).name)
      assert.matches("a retry policy", scene.logged[1])
      assert(produce())
    end)
  end

  describe("with a ready policy", function()
    local function failure(attempt, fields)
      return { attempt = attempt, error = errors.new("DISCONNECTED", "lost", fields) }
    end

    it("backs off exponentially, with jitter", function()
      local policy = kafka.retry.exponential { base = 1, max = 6 }
      assert.near(1, policy(failure(1)), 0.2)
      assert.near(4, policy(failure(3)), 0.8)
      assert.near(5.4, policy(failure(1000)), 0.6001)
      assert.not_equal(policy(failure(1)), policy(failure(1)))
      assert.is_nil(policy(failure(1, { retriable = false })))
    end)

    it("spends a budget that successes refill", function()
      local policy = kafka.retry.budget({ burst = 2, ratio = 1, per_second = 0 }, at_once)
      assert.same({ 0, 0 }, { policy(failure(1)), policy(failure(1)), (policy(failure(1))) })
      assert(produce(kafka.retry.limit(9, policy)))
      assert.equal(0, policy(failure(1)))
    end)

    it("opens a breaker, which a success closes", function()
      local policy = kafka.retry.breaker({ failures = 2, cooldown = 1e6 }, at_once)
      assert.same({ 0 }, { policy(failure(1)), policy(failure(2)), (policy(failure(1))) })
      assert(produce(policy))
      assert.equal(0, policy(failure(1)))
    end)

    it("never retries a fatal error", function()
      assert.is_nil(kafka.retry.ask(at_once, failure(1, { fatal = true })))
    end)
  end)
end)
