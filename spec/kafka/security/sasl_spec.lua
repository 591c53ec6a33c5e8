local command = require "spec.support.command"
local crypto = require "kafmoon.security.crypto"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"
local secured = require "spec.support.secured_kafka"

describe("SASL with Kafka", function()
  after_each(secured.close_clients)

  for _, mechanism in ipairs(secured.MECHANISMS) do
    it("authenticates by " .. mechanism .. ", with and without TLS", function()
      for _, listener in ipairs { "SASL", "SASLTLS" } do
        assert.equal(
          "alice",
          secured.principal(secured.client(listener, { sasl_mechanism = mechanism }))
        )
      end
    end)
  end

  it("lets the command line write and read over TLS, given a properties file", function()
    local topic, properties = secured.cluster():topic(), ""
    for name, value in pairs(secured.options "SASLTLS") do
      properties = ("%s%s=%s\n"):format(properties, name:gsub("_", "."), value)
    end
    local file = process.temporary_file(properties)
    command.output({ "-F", file, "--timeout", "60", "produce", topic }, { stdin = "tea\n" })
    assert.same({ "tea" }, secured.values(topic))
    assert.equal("tea\n", command.output { "-F", file, "--timeout", "60", "consume", topic, "-e" })
  end)

  it("takes a SCRAM name that needs escaping, and a password beyond ASCII", function()
    local user, password = "a=b,c", "pä ss=,wörd"
    secured.set_password(user, password)
    local options =
      { sasl_mechanism = "SCRAM-SHA-512", sasl_username = user, sasl_password = password }
    assert.equal(user, secured.principal(secured.client("SASL", options)))
  end)

  it("authenticates with a delegation token", function()
    real.needs_broker("3.6", "delegation tokens in KRaft")
    local token =
      assert(secured.client("SASL"):request("CreateDelegationToken", { max_lifetime_ms = -1 }))
    local client = secured.client("SASL", {
      sasl_mechanism = "SCRAM-SHA-256",
      sasl_username = token.token_id,
      sasl_password = crypto.base64(token.hmac),
      sasl_scram_token_auth = true,
    })
    assert.equal(1, #eventually(function()
      return client:metadata {}
    end).brokers)
  end)

  it("works from a Java client.properties", function()
    local file = table.concat({
      "bootstrap.servers=" .. secured.address "SASL",
      "security.protocol=sasl_plaintext",
      "sasl.mechanism=scram-sha-512",
      "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\",
      ('  username="alice" password="%s";'):format(secured.PASSWORD),
    }, "\r\n")
    local client = kafka.client(assert(kafka.config.load(process.temporary_file(file))))
    assert.equal("alice", secured.principal(client))
    client:close()
  end)

  it("runs a mechanism of the user's, which may wait and hears of a refusal", function()
    local own = { name = "PLAIN", password = "outdated" }
    function own:start(broker)
      kafka.sleep(0.01)
      self.broker = broker.host .. ":" .. broker.port
      return function(challenge)
        if not challenge then return "\0alice\0" .. self.password end
      end
    end
    function own:rejected()
      self.password = secured.PASSWORD
    end
    local client =
      secured.client("SASL", { sasl_mechanism = own, sasl_username = false, sasl_password = false })
    assert.equal("SASL_AUTHENTICATION_FAILED", select(2, client:request "ApiVersions").name)
    assert.equal("alice", secured.principal(client))
    assert.equal(secured.address "SASL", own.broker)
  end)

  it("never lets two users share a connection", function()
    local alice = secured.client "SASL"
    local bob =
      secured.client("SASL", { sasl_username = "bob", sasl_password = secured.PASSWORD .. "2" })
    local impostor = secured.client("SASL", { sasl_password = "guess" })
    for _ = 1, 2 do
      assert.same({ "alice", "bob" }, { secured.principal(alice), secured.principal(bob) })
      assert.equal("SASL_AUTHENTICATION_FAILED", select(2, impostor:metadata {}).name)
    end
  end)

  describe("OAUTHBEARER", function()
    local function client_of(get_token)
      return secured.client(
        "SASL",
        { sasl_mechanism = "OAUTHBEARER", sasl_oauthbearer_token = get_token }
      )
    end

    it("asks a function that waits once for all connections", function()
      local calls, topic = 0, secured.cluster():topic()
      local client = client_of(function()
        calls = calls + 1
        kafka.sleep(0.05)
        return secured.token("alice", 600) .. "\n", 600, { logicalCluster = "one" }
      end)
      assert(client:producer():send_sync(topic, nil, "value"))
      local consumer = client:consumer { stop_at_end = true }
      consumer:subscribe { topic }
      assert.equal("value", consumer:records()().value)
      assert.is_true(client:stats().connects > 1)
      assert.equal(1, calls)
    end)

    it("outlasts a token service that is down for a while", function()
      local calls = 0
      local client, log = client_of(function()
        calls = calls + 1
        if calls < 3 then return nil, "status 503" end
        return secured.token("alice", 600), 600
      end)
      assert.equal("alice", secured.principal(client))
      assert.matches("sasl_oauthbearer_token failed: status 503", log[1])
    end)

    it("replaces a token that expires sooner than the function said", function()
      local calls = 0
      local client = client_of(function()
        calls = calls + 1
        return secured.token("alice", calls == 1 and 2 or 600), 600
      end)
      assert(client:metadata {})
      client:disconnect(1)
      kafka.sleep(2)
      assert.equal("alice", secured.principal(client))
      assert.equal(2, calls)
    end)

    it("drops a token that the broker refuses", function()
      local lifetimes = { 600, -600 }
      local client = client_of(function()
        return secured.token("alice", table.remove(lifetimes)), 600
      end)
      local _, err = client:request "ApiVersions"
      assert.equal("SASL_AUTHENTICATION_FAILED", err.name)
      assert.matches("invalid_token", err.message)
      assert.equal("alice", secured.principal(client))
    end)
  end)
end)
