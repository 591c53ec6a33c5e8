local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule required"
local LOGIN = [[
security.protocol=SASL_PLAINTEXT
sasl.mechanism=%s
sasl.jaas.config=%s username="%s" password="%s";
]]

describe("admin, on real users and ACLs,", function()
  local cluster, client

  local function start()
    cluster = cluster
      or real.start {
        listeners = { USERS = "SASL_PLAINTEXT" },
        properties = {
          ["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
          ["super.users"] = "User:ANONYMOUS",
          ["listener.name.users.sasl.enabled.mechanisms"] = "SCRAM-SHA-256,SCRAM-SHA-512",
          ["listener.name.users.scram-sha-256.sasl.jaas.config"] = MODULE .. ";",
          ["listener.name.users.scram-sha-512.sasl.jaas.config"] = MODULE .. ";",
        },
      }
    client = client or kafka.client { bootstrap_servers = cluster.bootstrap_servers }
    return client:admin()
  end

  -- The topics that Kafka's own tool lists for that user. Older kcats cannot do SCRAM with Kafka 4.
  local function view_as(name, password, mechanism)
    local settings =
      process.temporary_file(LOGIN:format(mechanism or "SCRAM-SHA-512", MODULE, name, password))
    local address = "127.0.0.1:" .. cluster.nodes[1].ports.USERS
    local tool = process.java(
      "org.apache.kafka.tools.TopicCommand",
      "--list",
      "--bootstrap-server",
      address,
      "--command-config",
      settings
    )
    return process.output(tool, { timeout = 120 })
  end

  local function await_count(count, list)
    return eventually(function()
      local found = assert(list())
      return #found == count and found, #found
    end)
  end

  teardown(function()
    if client then client:close() end
    if cluster then cluster:close() end
  end)

  it("sets passwords that Java's client can log in with, and deletes them", function()
    real.needs("3.5", "SCRAM in KRaft")
    local admin = start()
    assert(admin:set_scram_user("ada", "first"))
    assert(
      admin:set_scram_user("ada", "second", { mechanism = "SCRAM-SHA-256", iterations = 5000 })
    )
    await_count(2, function()
      return (admin:describe_scram_users({ "ada" })[1].credentials or {})
    end)
    assert.equal("", (view_as("ada", "second", "SCRAM-SHA-256"):gsub("%s", "")))
    local results, err = admin:describe_scram_users { "ada", "nobody" }
    assert.same({
      { mechanism = "SCRAM-SHA-256", iterations = 5000 },
      { mechanism = "SCRAM-SHA-512", iterations = 4096 },
    }, results[1].credentials)
    assert.equal("RESOURCE_NOT_FOUND", err.name)
    assert.same({ results[1] }, admin:describe_scram_users())
    assert(admin:delete_scram_user "ada")
    await_count(0, function()
      return admin:describe_scram_users()
    end)
    assert.equal("RESOURCE_NOT_FOUND", select(2, admin:delete_scram_user "ada").name)
  end)

  it("creates ACLs that the broker enforces, finds them and deletes them", function()
    real.needs("3.5", "ACLs and SCRAM in KRaft")
    local admin = start()
    cluster:topic { name = "team-open" }
    cluster:topic { name = "team-secret" }
    assert(admin:set_scram_user("bob", "password"))
    local created, err = admin:create_acls {
      {
        principal = "User:bob",
        operation = "describe",
        resource_type = "topic",
        resource_name = "team-",
        pattern_type = "prefixed",
      },
      {
        principal = "User:bob",
        operation = "all",
        resource_type = "topic",
        resource_name = "team-secret",
        permission = "deny",
      },
      { principal = "User:eve", operation = "alter", resource_type = "cluster" },
    }
    assert.is_nil(err)
    assert.same(
      { created[3], created[1], created[2] },
      await_count(3, function()
        return admin:describe_acls()
      end)
    )
    local view = view_as("bob", "password")
    assert.matches("team%-open", view)
    assert.not_matches("team%-secret", view)
    local filter = { resource_type = "topic", resource_name = "team-open", pattern_type = "match" }
    assert.same({ created[1] }, admin:describe_acls(filter))
    assert.same(
      { created[1], created[2] },
      assert(admin:delete_acls { principal = "User:bob" }).deleted
    )
    assert.same(
      { created[3] },
      await_count(1, function()
        return admin:describe_acls()
      end)
    )
  end)

  it("says so when the cluster has no authorizer", function()
    real.needs("3.2", "ACLs in KRaft")
    local plain = kafka.client { bootstrap_servers = real.shared_three().bootstrap_servers }
    local _, err = plain:admin():describe_acls()
    plain:close()
    assert.equal("SECURITY_DISABLED", err.name)
  end)
end)
