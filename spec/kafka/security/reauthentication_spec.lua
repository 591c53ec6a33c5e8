local kafka = require "kafmoon"
local real = require "spec.support.kafka"
local secured = require "spec.support.secured_kafka"

local RENEWALS = 3

-- Counts a client's re-authentications, and notes what must never happen.
local function observe(client)
  local seen = { renewals = 0, faults = {} }
  client:on("state", function(change)
    if change.state == "AUTHENTICATING" and change.previous == "READY" then
      seen.renewals = seen.renewals + 1
    elseif change.state == "DISCONNECTED" and not change.error.deliberate then
      table.insert(seen.faults, tostring(change.error))
    end
  end)
  return seen
end

local function under_load(options)
  local client, topic = secured.client("RENEWING", options), secured.cluster():topic()
  local seen, sent, answered = observe(client), {}, 0
  local producer = client:producer { linger_ms = 0, retries = 1 }
  while seen.renewals < RENEWALS do
    for _ = 1, 10 do
      table.insert(sent, tostring(#sent))
      assert(producer:send(topic, nil, sent[#sent]))
    end
    assert(client:send("Metadata", { topics = {} }, function(response)
      answered = answered + (response and 1 or 0)
    end))
    kafka.sleep(0.01)
  end
  assert(producer:flush(60))
  assert(client:request("Metadata", { topics = {} }))
  return { faults = seen.faults, unanswered = #sent / 10 - answered, sent = sent, topic = topic }
end

describe("re-authentication with Kafka, whose sessions last a second,", function()
  setup(function()
    -- A cold JVM could take a whole session over its first requests.
    for _, mechanism in
      ipairs(real.broker_has "3.5" and secured.MECHANISMS or { "PLAIN", "OAUTHBEARER" })
    do
      local client = secured.client("SASLTLS", { sasl_mechanism = mechanism })
      assert(client:producer():send_sync(secured.cluster():topic(), nil, "warm"))
    end
  end)
  after_each(secured.close_clients)

  it("loses no request and no connection under load, with any mechanism", function()
    real.needs("2.2", "re-authentication")
    real.needs_broker("3.5", "SCRAM in KRaft")
    local tasks = {}
    for _, mechanism in ipairs(secured.MECHANISMS) do
      tasks[mechanism] = kafka.spawn(under_load, { sasl_mechanism = mechanism })
    end
    for mechanism, task in pairs(tasks) do
      local outcome = assert(task:wait(120))
      assert.same({}, outcome.faults, mechanism)
      assert.equal(0, outcome.unanswered, mechanism)
      assert.same(outcome.sent, secured.values(outcome.topic), mechanism)
    end
  end)

  it("keeps a group's consumer going", function()
    real.needs("2.2", "re-authentication")
    local client, topic = secured.client "RENEWING", secured.cluster():topic()
    local seen, producer = observe(client), client:producer()
    local consumer = client:consumer { group_id = topic }
    consumer:subscribe { topic }
    local next_record, count = consumer:records(), 0
    while seen.renewals < 2 * RENEWALS or count < 3 do
      count = count + 1
      assert(producer:send_sync(topic, nil, tostring(count)))
      assert.equal(tostring(count), next_record().value)
      assert(consumer:commit())
    end
    assert.same({}, seen.faults)
  end)

  it("renews a session that ended while the connection was idle", function()
    real.needs("2.2", "re-authentication")
    local client = secured.client "RENEWING"
    local seen = observe(client)
    assert.equal("alice", secured.principal(client))
    kafka.sleep(1.2)
    assert.equal("alice", secured.principal(client))
    assert.same({ renewals = 1, faults = {} }, seen)
  end)

  it("sends nothing behind a request that the broker holds past the session's end", function()
    real.needs("2.2", "re-authentication")
    local client, topic = secured.client "RENEWING", secured.cluster():topic()
    local seen, partitions = observe(client), { { partition = 0, partition_max_bytes = 1000 } }
    local fetch =
      { max_wait_ms = 1300, min_bytes = 1, topics = { { topic = topic, partitions = partitions } } }
    assert(client:metadata {})
    local held = kafka.spawn(client.request, client, "Fetch", fetch, { node = 1 })
    kafka.sleep(0.05)
    assert(client:request("Metadata", { topics = {} }, { node = 1 }))
    assert(client:request("Fetch", fetch, { node = 1 }))
    assert(held:wait())
    assert.same({}, seen.faults)
  end)

  it("fetches each token before the last one expires", function()
    real.needs("2.2", "re-authentication")
    real.needs_broker("4.4", "pipelining over TLS without the pauses of 300 ms that 3.0 makes")
    local expiries, late = {}, 0
    local outcome = under_load {
      sasl_mechanism = "OAUTHBEARER",
      sasl_oauthbearer_token = function()
        late = late + (kafka.now() > (expiries[#expiries] or math.huge) and 1 or 0)
        table.insert(expiries, kafka.now() + 2)
        return secured.token("alice", 2), 2
      end,
    }
    assert.same({}, outcome.faults)
    assert.is_true(#expiries > 1)
    assert.equal(0, late)
  end)
end)
