-- One real broker with a listener for each security set-up, and clients of it.
local certificates = require "spec.support.certificates"
local cjson = require "cjson"
local crypto = require "kafmoon.security.crypto"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"
local socket = require "socket"

local secured = { PASSWORD = "correct-horse" }

local MODULES = "org.apache.kafka.common.security."
local SCRAM_LOGIN = MODULES .. "scram.ScramLoginModule required;"
local LOGINS = {
  ["PLAIN"] = MODULES
    .. ('plain.PlainLoginModule required user_alice="%s" user_bob="%s2";'):format(
      secured.PASSWORD,
      secured.PASSWORD
    ),
  ["SCRAM-SHA-256"] = SCRAM_LOGIN,
  ["SCRAM-SHA-512"] = SCRAM_LOGIN,
  ["OAUTHBEARER"] = MODULES
    .. 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
}
secured.MECHANISMS = { "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER" }

local LISTENERS = {
  TLS = { "SSL" },
  MUTUAL = { "SSL", ["ssl.client.auth"] = "required" },
  MUTUAL12 = { "SSL", ["ssl.client.auth"] = "required", ["ssl.enabled.protocols"] = "TLSv1.2" },
  EXPIRED = { "SSL", certificate = "expired" },
  ELSEWHERE = { "SSL", certificate = "elsewhere" },
  SASL = { "SASL_PLAINTEXT" },
  SASLTLS = { "SASL_SSL" },
  ONLYPLAIN = { "SASL_PLAINTEXT", mechanisms = { "PLAIN" } },
  RENEWING = { "SASL_SSL", session_ms = 1000 },
}

local function launch()
  local protocols = {}
  local properties = {
    ["ssl.truststore.type"] = "PEM",
    ["ssl.truststore.location"] = certificates.authority.certificate,
    ["ssl.keystore.type"] = "PKCS12",
    ["ssl.keystore.password"] = "broker",
    ["delegation.token.secret.key"] = real.broker_has "3.6" and "for the specs" or nil,
    ["num.network.threads"] = 1,
  }
  for name, listener in pairs(LISTENERS) do
    local prefix, mechanisms =
      ("listener.name.%s."):format(name:lower()), listener.mechanisms or secured.MECHANISMS
    protocols[name] = listener[1]
    for key, value in pairs(listener) do
      if tostring(key):find "^ssl%." then properties[prefix .. key] = value end
    end
    if listener[1]:find "SSL" then
      local certificate = certificates[listener.certificate or "broker"]
      properties[prefix .. "ssl.keystore.location"] = certificates.pkcs12(certificate, "broker")
    end
    for _, mechanism in ipairs(listener[1]:find "SASL" and mechanisms or {}) do
      properties[prefix .. "sasl.enabled.mechanisms"] = table.concat(mechanisms, ",")
      properties[prefix .. mechanism:lower() .. ".sasl.jaas.config"] = LOGINS[mechanism]
      properties[prefix .. mechanism:lower() .. ".connections.max.reauth.ms"] = listener.session_ms
    end
  end
  return real.start { listeners = protocols, properties = properties }
end

local cluster

-- Gives a user a password for both SCRAM mechanisms.
function secured.set_password(user, password)
  real.needs_broker("3.5", "SCRAM in KRaft")
  -- This is the administrator's doing, so KAFKA_APIS does not hold it back.
  local client =
    kafka.client { bootstrap_servers = secured.cluster().bootstrap_servers, max_api_versions = {} }
  for mechanism, digest in ipairs { "SHA256", "SHA512" } do
    local salt = crypto.random(16)
    local upsertion = { name = user, mechanism = mechanism, iterations = 4096, salt = salt }
    upsertion.salted_password = crypto.pbkdf2(digest, password, salt, 4096)
    assert(
      client:request("AlterUserScramCredentials", { upsertions = { upsertion } }, { check = true })
    )
  end
  client:close()
  -- The broker hears of it after the controller has answered, but before it hears of this topic.
  cluster:topic()
end

function secured.cluster()
  if not cluster then
    cluster = launch()
    if real.broker_has "3.5" then secured.set_password("alice", secured.PASSWORD) end
  end
  return cluster
end

function secured.address(listener)
  return "127.0.0.1:" .. secured.cluster().nodes[1].ports[listener]
end

local function base64url(value)
  return (
    crypto.base64(cjson.encode(value)):gsub("[+/=]", { ["+"] = "-", ["/"] = "_", ["="] = "" })
  )
end

-- An unsigned JWT, which Kafka's default validator takes.
function secured.token(user, seconds)
  local claims = { sub = user, exp = socket.gettime() + seconds }
  return ("%s.%s."):format(base64url { alg = "none" }, base64url(claims))
end

-- Options that fit the listener, with alice as the SASL user. `false` in `changes` removes one.
function secured.options(listener, changes)
  local protocol = LISTENERS[listener] and LISTENERS[listener][1] or "PLAINTEXT"
  local options = { bootstrap_servers = secured.address(listener), security_protocol = protocol }
  protocol = changes and changes.security_protocol or protocol
  if protocol:find "SSL" then options.ssl_ca_location = certificates.authority.certificate end
  if protocol:find "SASL" then
    options.sasl_mechanism, options.sasl_username, options.sasl_password =
      "PLAIN", "alice", secured.PASSWORD
  end
  if changes and changes.sasl_mechanism == "OAUTHBEARER" then
    options.sasl_oauthbearer_token = function()
      return secured.token("alice", 600), 600
    end
  end
  for name, value in pairs(changes or {}) do
    options[name] = value or nil
  end
  return options
end

local clients = {}

-- Its log goes to a list, the second result.
function secured.client(listener, changes)
  local client, log = kafka.client(secured.options(listener, changes)), {}
  client:on("log", function(line)
    table.insert(log, line.message)
  end)
  table.insert(clients, client)
  return client, log
end

-- For `after_each`.
function secured.close_clients()
  while clients[1] do
    table.remove(clients):close(5)
  end
end

-- Whom the broker takes the client for.
function secured.principal(client)
  real.needs_broker("3.6", "a delegation token that names the principal, in KRaft")
  local response, err = client:request(
    "CreateDelegationToken",
    { max_lifetime_ms = -1 },
    { check = true }
  )
  return assert(response, tostring(err)).principal_name
end

-- A topic's values, as a client that is not ours reads them.
function secured.values(topic)
  local argv = {
    "kcat",
    "-C",
    "-e",
    "-q",
    "-X",
    "fetch.wait.max.ms=10",
    "-t",
    topic,
    "-b",
    secured.address "PLAINTEXT",
  }
  local values = {}
  for line in process.output(argv, { timeout = 60 }):gmatch "[^\n]+" do
    table.insert(values, line)
  end
  return values
end

return secured
