-- SASL against a mock that misbehaves as no real broker does on demand.
local kafka = require "kafmoon"
local mock = require "kafmoon.mock"

describe("SASL", function()
  local cluster, client, answer

  local function request(options)
    options.bootstrap_servers, options.security_protocol =
      cluster.bootstrap_servers, "SASL_PLAINTEXT"
    client = kafka.client(options)
    client:on("log", function() end)
    return client:request("Metadata", { topics = {} })
  end

  local function with_password(mechanism)
    return request { sasl_mechanism = mechanism, sasl_username = "alice", sasl_password = "secret" }
  end

  local function with_step(step)
    return request {
      sasl_mechanism = {
        name = "MINE",
        start = function()
          return step
        end,
      },
    }
  end

  before_each(function()
    cluster = assert(mock.cluster {})
    cluster:intercept("SaslHandshake", function()
      return {}
    end)
    cluster:intercept("SaslAuthenticate", function(body, context)
      return { auth_bytes = answer and answer(body.auth_bytes, context) or "" }
    end)
  end)

  after_each(function()
    client:close(0)
    cluster:close()
    answer = nil
  end)

  it("sends no request to a broker that cannot prove that it knows the password", function()
    function answer(message)
      local nonce = message:match "^n,,.*r=(.*)"
      return nonce and ("r=%sx,s=c2FsdA==,i=4096"):format(nonce) or "v=" .. ("A"):rep(43) .. "="
    end
    local _, err = with_password "SCRAM-SHA-256"
    assert.matches("^SASL_AUTHENTICATION_FAILED.*signature is wrong", tostring(err))
    assert.same({}, cluster:requests "Metadata")
  end)

  it("takes a hang-up in mid-exchange for an ordinary disconnect", function()
    function answer(_, context)
      answer = nil
      context:disconnect()
    end
    assert(with_password "PLAIN")
    assert.equal(2, #cluster:requests "SaslAuthenticate")
  end)

  it("runs a user's mechanism for as many rounds as it needs", function()
    function answer(message)
      return message .. "!"
    end
    assert(with_step(function(challenge)
      if challenge ~= "hello!!!" then return challenge or "hello" end
    end))
    assert.equal(3, #cluster:requests "SaslAuthenticate")
  end)

  for words, step in pairs {
    ["had not ended after 20 rounds"] = function()
      return "again"
    end,
    ["gave no string"] = function()
      return {}
    end,
    ["not my broker"] = function(challenge)
      if challenge then return nil, "not my broker" end
      return "hello"
    end,
  } do
    it("ends a user's mechanism with: " .. words, function()
      local _, err = with_step(step)
      assert.matches(words, err.message)
      assert.is_true(err.fatal)
    end)
  end

  it("frames a token and its extensions as RFC 7628 does", function()
    assert(request {
      sasl_mechanism = "OAUTHBEARER",
      sasl_oauthbearer_token = function()
        return "a.b-c_d=", 60, { pool = "p 1", cluster = 7 }
      end,
    })
    local sent = cluster:requests("SaslAuthenticate")[1].request.auth_bytes
    assert.equal("n,,\1auth=Bearer a.b-c_d=\1cluster=7\1pool=p 1\1\1", sent)
  end)

  for words, get_token in pairs {
    ["failed: .*no route"] = function()
      error "no route"
    end,
    ["did not return a bearer token"] = function()
      return '{"access_token": "hunter2"}'
    end,
    ["an extension that SASL cannot carry"] = function()
      return "hunter2", 60, { a = "\1auth=x" }
    end,
    ["extensions that are not a table"] = function()
      return "hunter2", 60, "hunter2"
    end,
    ["seconds for which the token is valid"] = function()
      return "hunter2", os.time() + 60
    end,
  } do
    it("explains a token function's fault: " .. words, function()
      local _, err = request {
        sasl_mechanism = "OAUTHBEARER",
        sasl_oauthbearer_token = get_token,
        retry = function() end,
      }
      assert.equal("CALLBACK_FAILED", err.name)
      assert.matches(words, err.message)
      assert.not_matches("hunter2", err.message)
    end)
  end
end)
