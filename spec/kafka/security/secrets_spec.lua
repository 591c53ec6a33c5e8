local certificates = require "spec.support.certificates"
local files = require "spec.support.files"
local kafka = require "kafmoon"
local log = require "kafmoon.log"
local secured = require "spec.support.secured_kafka"

local EVENTS = { "state", "request", "sent", "response", "retry", "throttle" }

-- Every string that any printer could reach from the value.
local function gather(value, into)
  if into[value] then return into end
  if type(value) == "table" then
    into[value] = true
    for key, item in next, value do
      gather(key, into)
      gather(item, into)
    end
  end
  if value == value then table.insert(into, tostring(value)) end
  return into
end

-- Uses a client in every way, and returns all that it showed.
local function shown_by(listener, changes)
  local topic, seen = secured.cluster():topic(), {}
  local client = kafka.client(secured.options(listener, changes))
  for _, event in ipairs(EVENTS) do
    client:on(event, function(info)
      gather(info, seen)
    end)
  end
  local level, output = log.level, log.output
  log.level, log.output = "debug", function(line)
    gather(line, seen)
  end
  local producer, consumer = client:producer(), client:consumer()
  consumer:subscribe { topic }
  gather({ producer:send_sync(topic, nil, "value") }, seen)
  gather({ consumer:poll(0.1) }, seen)
  gather({ client, producer, consumer, client:admin(), client:nodes(), (client:stats()) }, seen)
  client:close()
  log.level, log.output = level, output
  return table.concat(seen, "\n")
end

describe("no error, log, hook or object shows", function()
  local function check(secret, listener, changes)
    local shown = shown_by(listener, changes)
    assert.is_truthy(shown:find(secured.address(listener), 1, true))
    assert.is_nil(shown:find(secret, 1, true))
  end

  for _, mechanism in ipairs { "PLAIN", "SCRAM-SHA-512" } do
    it("a right or wrong " .. mechanism .. " password", function()
      check(secured.PASSWORD, "SASLTLS", { sasl_mechanism = mechanism })
      check("hunter2", "SASLTLS", { sasl_mechanism = mechanism, sasl_password = "hunter2" })
    end)
  end

  it("a valid or expired token", function()
    for _, token in ipairs { secured.token("alice", 600), secured.token("alice", -600) } do
      check(token:match "%.(.*)%.", "SASL", {
        sasl_mechanism = "OAUTHBEARER",
        sasl_oauthbearer_token = function()
          return token, 600
        end,
      })
    end
  end)

  it("the fields of a user's mechanism", function()
    local own = { name = "PLAIN", password = secured.PASSWORD }
    function own:start()
      return function(challenge)
        if not challenge then return "\0alice\0" .. self.password end
      end
    end
    check(secured.PASSWORD, "SASL", { sasl_mechanism = own })
  end)

  it("a key or its password", function()
    local key = files.read(certificates.alice.both)
    check(key:match "\n.-\n(.-)\n", "MUTUAL", { ssl_certificate_pem = key })
    local store = certificates.pkcs12(certificates.alice, "hunter2")
    for _, password in ipairs { "hunter2", "hunter22" } do
      check(
        "hunter2",
        "MUTUAL",
        { ssl_keystore_location = store, ssl_keystore_password = password }
      )
    end
  end)
end)
