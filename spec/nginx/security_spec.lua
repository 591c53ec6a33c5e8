local certificates = require "spec.support.certificates"
local nginx = require "spec.support.nginx"
local secured = require "spec.support.secured_kafka"

-- As handlers do, it makes a client, and perhaps a closure, for each request.
local WHO_AM_I = [[
  local options, token = ...
  options.sasl_oauthbearer_token = token and function()
    ngx.sleep(0.01)
    return token, 600
  end
  local client = kafka.client(options)
  local response, err = client:request("CreateDelegationToken", { max_lifetime_ms = -1 })
  local connects = client:stats().connects
  client:close()
  return response and response.principal_name or tostring(err), connects
]]

describe("TLS and SASL inside nginx", function()
  local server

  local function principal(listener, changes, token)
    local options = secured.options(listener, changes)
    options.sasl_oauthbearer_token = nil
    return server:run(WHO_AM_I, options, token)
  end

  setup(function()
    -- nginx has an OpenSSL of its own at work.
    local broker = certificates.broker
    local http = ("ssl_certificate %s; ssl_certificate_key %s;"):format(
      broker.certificate,
      broker.key
    )
    server = nginx.start { http = http, log_level = "info" }
  end)
  teardown(nginx.stop_all)

  it("authenticate by password and by certificate", function()
    for _, mechanism in ipairs { "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512" } do
      assert.equal("alice", (principal("SASLTLS", { sasl_mechanism = mechanism })))
    end
    assert.equal(
      "CN=bob",
      (principal("MUTUAL", { ssl_certificate_location = certificates.bob.both }))
    )
  end)

  it("share connections between equal credentials only", function()
    local oauth, bob = { sasl_mechanism = "OAUTHBEARER" }, secured.PASSWORD .. "2"
    local tokens = { carol = secured.token("carol", 600), dave = secured.token("dave", 600) }
    for _ = 1, 2 do
      assert.same({ "alice", 1 }, { principal "SASL" })
      assert.same(
        { "bob", 1 },
        { principal("SASL", { sasl_username = "bob", sasl_password = bob }) }
      )
      assert.matches(
        "^SASL_AUTHENTICATION_FAILED",
        (principal("SASL", { sasl_password = "hunter2" }))
      )
      for user, token in pairs(tokens) do
        assert.same({ user, 1 }, { principal("SASL", oauth, token) })
      end
    end
    assert.matches("PLAIN was refused", server:log())
    assert.not_matches("hunter2", server:log())
  end)

  it("name what is wrong", function()
    assert.matches("^TLS_FAILED.*expired", (principal "EXPIRED"))
    assert.matches("^TLS_FAILED.*requires a client certificate", (principal "MUTUAL"))
    assert.matches(
      "^SECURITY_MISMATCH.*not speak TLS",
      (principal("PLAINTEXT", { security_protocol = "SSL" }))
    )
    assert.matches(
      "^SECURITY_MISMATCH.*requires SASL",
      (principal("SASLTLS", { security_protocol = "SSL" }))
    )
  end)

  it("keep a shared producer going through re-authentication, and until nginx quits", function()
    local topic, options, sent = secured.cluster():topic(), secured.options "RENEWING", {}
    server:run(
      [[
        local topic, options = ...
        for i = 1, 150 do
          ngx.sleep(0.01)
          assert(kafka.shared_producer("events", options):send(topic, nil, tostring(i)))
        end
      ]],
      topic,
      options
    )
    server:quit()
    for i = 1, 150 do
      sent[i] = tostring(i)
    end
    assert.same(sent, secured.values(topic))
    assert.same({}, server:errors())
  end)
end)
