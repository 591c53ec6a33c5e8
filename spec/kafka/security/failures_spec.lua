local eventually = require "spec.support.eventually"
local certificates = require "spec.support.certificates"
local kafka = require "kafmoon"
local real = require "spec.support.kafka"
local secured = require "spec.support.secured_kafka"

local WRONG = "wrong-hunter2"
local AUTH, TLS, MISMATCH = "SASL_AUTHENTICATION_FAILED", "TLS_FAILED", "SECURITY_MISMATCH"

local function wrong_password(mechanism)
  return { sasl_mechanism = mechanism, sasl_password = WRONG }
end

local function speaking(protocol)
  return { security_protocol = protocol }
end

local untrusted = { ssl_certificate_location = certificates.mallory.both }
local outdated = { ssl_certificate_location = certificates.expired.both }

-- The situation: the listener, the options that differ, and the error's name and words.
local FAILURES = {
  ["a wrong PLAIN password"] = {
    "SASL",
    wrong_password "PLAIN",
    AUTH,
    "PLAIN was refused.*password",
  },
  ["a wrong SCRAM password"] = {
    "SASLTLS",
    wrong_password "SCRAM-SHA-256",
    AUTH,
    "256 was refused.*credentials",
  },
  ["a wrong mechanism"] = {
    "ONLYPLAIN",
    { sasl_mechanism = "SCRAM-SHA-512" },
    "UNSUPPORTED_SASL_MECHANISM",
    "does not offer the mechanism SCRAM%-SHA%-512, only PLAIN",
  },
  ["an unknown CA"] = {
    "TLS",
    { ssl_ca_location = certificates.stranger.certificate },
    TLS,
    "unknown CA",
  },
  ["a CA that the system lacks"] = {
    "TLS",
    { ssl_ca_location = false },
    TLS,
    "unknown CA.*ssl_ca_location",
  },
  ["a wrong host name"] = { "ELSEWHERE", {}, TLS, "not for the host 127.0.0.1" },
  ["an expired certificate"] = { "EXPIRED", {}, TLS, "certificate has expired" },
  ["no client certificate"] = { "MUTUAL", {}, TLS, "requires a client certificate" },
  ["no client certificate in TLS 1.2"] = { "MUTUAL12", {}, TLS, "requires a client certificate" },
  ["an untrusted client certificate"] = {
    "MUTUAL",
    untrusted,
    TLS,
    "rejected our client certificate",
  },
  ["an expired client certificate"] = {
    "MUTUAL12",
    outdated,
    TLS,
    "rejected our client certificate",
  },
  ["too old a TLS version"] = {
    "MUTUAL12",
    { ssl_min_version = "TLSv1.3" },
    TLS,
    "protocol version",
  },
  ["TLS to a plaintext port"] = { "PLAINTEXT", speaking "SSL", MISMATCH, "not speak TLS" },
  ["TLS to a SASL_PLAINTEXT port"] = { "SASL", speaking "SASL_SSL", MISMATCH, "not speak TLS" },
  ["plaintext to a TLS port"] = { "TLS", speaking "PLAINTEXT", MISMATCH, "TLS.*SSL" },
  ["no SASL on a SASL port"] = {
    "ONLYPLAIN",
    speaking "PLAINTEXT",
    MISMATCH,
    "requires SASL.*SASL_PLAINTEXT.* PLAIN",
  },
  ["no SASL on a SASL_SSL port"] = {
    "SASLTLS",
    speaking "SSL",
    MISMATCH,
    "requires SASL.*SASL_SSL",
  },
  ["SASL on a port without it"] = {
    "TLS",
    speaking "SASL_SSL",
    MISMATCH,
    "does not use SASL.* SSL$",
  },
}

local function first_error(consumer)
  consumer:subscribe { "orders" }
  return consumer:poll(60)
end

-- Each would wait a minute, and then give another error, if the failure did not end it.
local CALLERS = {
  ["a raw request"] = function(client)
    return client:request("Metadata", { topics = {} })
  end,
  ["a topic's lookup"] = function(client)
    return client:metadata { "orders" }
  end,
  ["a producer"] = function(client)
    return client:producer():send_sync("orders", nil, "value", { timeout = 60 })
  end,
  ["a buffered record"] = function(client)
    local failure
    local producer = client:producer {
      on_error = function(_, err)
        failure = err
      end,
    }
    assert(producer:send("orders", nil, "value"))
    assert(producer:flush(60))
    return nil, failure
  end,
  ["a consumer"] = function(client)
    return first_error(client:consumer())
  end,
  ["a group's consumer"] = function(client)
    return first_error(client:consumer { group_id = "billing" })
  end,
  ["an admin call"] = function(client)
    return client:admin():create_topic "orders"
  end,
}

describe("a security failure with Kafka", function()
  after_each(secured.close_clients)

  for situation, failure in pairs(FAILURES) do
    local listener, changes, name, words = unpack(failure)
    it("names " .. situation .. " to every caller, without a timeout", function()
      if listener:find "^MUTUAL" then real.needs_broker("4.4", "TLS alerts, which 3.0 garbles") end
      local tasks = {}
      for caller, call in pairs(CALLERS) do
        tasks[caller] = kafka.spawn(call, (secured.client(listener, changes)))
      end
      for caller, task in pairs(tasks) do
        local result, err = task:wait()
        local seen = caller .. " got " .. tostring(err)
        assert.is_nil(result, seen)
        assert.same({ name, true, false }, { err.name, err.fatal, err.retriable }, seen)
        assert.matches(words, err.message:gsub("%)+$", ""), nil, nil, seen)
        assert.matches(secured.address(listener), err.message, 1, true, seen)
        assert.not_matches(WRONG, err.message, 1, true)
      end
    end)
  end

  it("backs off, however often the caller asks", function()
    local tasks = {}
    for situation, failure in pairs(FAILURES) do
      tasks[situation] = kafka.spawn(function()
        local client, backoff = secured.client(failure[1], failure[2]), 0
        client:on("state", function(change)
          backoff = change.backoff or backoff
        end)
        for _ = 1, 6 do
          assert.is_nil(client:request("Metadata", { topics = {} }))
        end
        return backoff
      end)
    end
    for situation, task in pairs(tasks) do
      assert.is_true(task:wait() >= 0.8, situation)
    end
  end)

  it("makes no attempt while nobody asks", function()
    local attempts, tasks = 0, {}
    for situation, failure in pairs(FAILURES) do
      local client = secured.client(failure[1], failure[2])
      tasks[situation] = kafka.spawn(function()
        assert.is_nil(CALLERS["a producer"](client))
        kafka.sleep(0.5)
        client:on("state", function(change)
          attempts = attempts + (change.state == "CONNECTING" and 1 or 0)
        end)
      end)
    end
    for _, task in pairs(tasks) do
      task:wait()
    end
    kafka.sleep(1.1) -- the longest backoff
    assert.equal(0, attempts)
  end)

  it("is stored, and cleared once the connection is ready", function()
    local options = { sasl_mechanism = "SCRAM-SHA-256", sasl_username = "carol" }
    local client, topic = secured.client("SASL", options), secured.cluster():topic()
    local producer = client:producer()
    assert.equal(AUTH, select(2, producer:send_sync(topic, nil, "refused")).name)
    assert.equal(AUTH, client:nodes()[1].last_error.name)

    secured.set_password("carol", secured.PASSWORD)
    assert(producer:send_sync(topic, nil, "accepted"))
    local node = client:nodes()[1]
    assert.same({ "READY" }, { node.state, node.last_error })
    assert.same({ "accepted" }, secured.values(topic))
  end)

  it("reaches a producer and consumers that were already running", function()
    secured.set_password("erin", secured.PASSWORD)
    local options = { sasl_mechanism = "SCRAM-SHA-256", sasl_username = "erin" }
    local client, topic = secured.client("SASL", options), secured.cluster():topic()
    local producer, consumers =
      client:producer(), { client:consumer(), client:consumer { group_id = topic } }
    assert(producer:send_sync(topic, nil, "before"))
    for _, consumer in ipairs(consumers) do
      consumer:subscribe { topic }
      assert.equal("before", consumer:records()().value)
    end

    secured.set_password("erin", "changed")
    client:disconnect(1)
    assert.equal(AUTH, select(2, producer:send_sync(topic, nil, "refused", { timeout = 30 })).name)
    for _, consumer in ipairs(consumers) do
      local err = eventually(function()
        return select(2, consumer:poll(1)) -- the record that was left in hand may come first
      end)
      assert.equal(AUTH, err.name)
    end

    secured.set_password("erin", secured.PASSWORD)
    assert(producer:send_sync(topic, nil, "after"))
    assert.same({ "before", "after" }, secured.values(topic))
  end)

  it("at one broker leaves a Metadata request to another unaffected", function()
    real.needs_broker("3.5", "SCRAM in KRaft")
    local servers = { secured.address "ONLYPLAIN", (secured.address "SASL") }
    local client =
      secured.client("SASL", { bootstrap_servers = servers, sasl_mechanism = "SCRAM-SHA-256" })
    local lookup = kafka.spawn(client.request, client, "Metadata", { topics = {} })
    local _, err = client:request("Metadata", { topics = {} }, { node = -1 })
    assert.equal("UNSUPPORTED_SASL_MECHANISM", err.name)
    assert.equal(1, #assert(lookup:wait()).brokers)
    assert.equal(1, #assert(client:metadata {}).brokers)
  end)
end)
