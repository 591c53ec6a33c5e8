local certificates = require "spec.support.certificates"
local files = require "spec.support.files"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local secured = require "spec.support.secured_kafka"

local function connects(listener, changes)
  assert.equal(1, #assert(secured.client(listener, changes):metadata({}, 30)).brokers)
end

local function keytool(...)
  process.output({ "keytool", "-J-XX:TieredStopAtLevel=1", "-noprompt", ... }, { timeout = 120 })
end

describe("TLS with Kafka", function()
  after_each(secured.close_clients)

  for _, listener in ipairs { "PLAINTEXT", "TLS", "SASL", "SASLTLS" } do
    it("carries small and large records both ways on the listener " .. listener, function()
      local client, topic = secured.client(listener), secured.cluster():topic()
      local producer, sent = client:producer(), {}
      for i = 1, 2000 do
        sent[i] = i .. ("x"):rep(i % 500 == 0 and 900000 or i)
        assert(producer:send(topic, nil, sent[i]))
      end
      assert(producer:flush(60))
      assert.same(sent, secured.values(topic))

      local consumer, read = client:consumer { stop_at_end = true }, {}
      consumer:subscribe { topic }
      for record in consumer:records() do
        table.insert(read, record.value)
      end
      assert.same(sent, read)
    end)
  end

  it("verifies a host name as well as an address", function()
    local address = secured.address("TLS"):gsub("127.0.0.1", "localhost")
    connects("TLS", { bootstrap_servers = address, dns_servers = "127.0.0.1:1" })
  end)

  it("trusts CAs given as text or as a hashed folder", function()
    local pem = files.read(certificates.stranger.certificate)
      .. files.read(certificates.authority.certificate)
    connects("TLS", { ssl_ca_location = false, ssl_ca_pem = pem })
    local folder = process.temporary_directory()
    process.output { "cp", certificates.authority.certificate, folder }
    process.output { "openssl", "rehash", folder }
    connects("TLS", { ssl_ca_location = folder })
  end)

  it("trusts the system's roots by default", function()
    local script = ([[
      local client = require("kafmoon").client { bootstrap_servers = %q, security_protocol = "SSL" }
      io.write(#assert(client:metadata({}, 30)).brokers)
    ]]):format(secured.address "TLS")
    local env = { SSL_CERT_FILE = certificates.authority.certificate }
    assert.equal("1", process.output(process.lua(script, { env = env })))
  end)

  it("skips a check only when told to", function()
    connects("ELSEWHERE", { ssl_endpoint_identification_algorithm = "none" })
    local options = secured.options("EXPIRED", { ssl_ca_location = false })
    options.enable_ssl_certificate_verification = false
    local client = kafka.client(options)
    assert(client:metadata({}, 30))
    client:close()
  end)

  for name, options in pairs {
    ["two PEM files"] = function(user)
      return { ssl_certificate_location = user.certificate, ssl_key_location = user.key }
    end,
    ["one PEM file"] = function(user)
      return { ssl_certificate_location = user.both }
    end,
    ["PEM files saved on Windows"] = function(user)
      local saved = "\239\187\191" .. files.read(user.both):gsub("\n", "\r\n")
      return { ssl_certificate_location = process.temporary_file(saved) }
    end,
    ["an encrypted key"] = function(user)
      local key = certificates.encrypted_key(user, "open sesame")
      return {
        ssl_certificate_location = user.certificate,
        ssl_key_location = key,
        ssl_key_password = "open sesame",
      }
    end,
    ["PEM text"] = function(user)
      return {
        ssl_certificate_pem = files.read(user.certificate),
        ssl_key_pem = files.read(user.key),
      }
    end,
    ["PKCS#12"] = function(user)
      return {
        ssl_keystore_location = certificates.pkcs12(user, "sésame"),
        ssl_keystore_password = "sésame",
      }
    end,
  } do
    it("presents a client certificate and its chain from " .. name, function()
      assert.equal(
        "CN=alice",
        secured.principal(secured.client("MUTUAL", options(certificates.alice)))
      )
      assert.equal(
        "CN=bob",
        secured.principal(secured.client("MUTUAL12", options(certificates.bob)))
      )
    end)
  end

  it("uses renewed files on the next connection, and the old ones until they match", function()
    local certificate = process.temporary_file(files.read(certificates.alice.certificate))
    local key = process.temporary_file(files.read(certificates.alice.key))
    local client =
      secured.client("MUTUAL", { ssl_certificate_location = certificate, ssl_key_location = key })
    assert(client:metadata {})
    assert.equal("CN=alice", secured.principal(client))
    files.write(certificate, files.read(certificates.bob.certificate))
    client:disconnect(1)
    assert.equal("CN=alice", secured.principal(client))
    files.write(key, files.read(certificates.bob.key))
    client:disconnect(1)
    assert.equal("CN=bob", secured.principal(client))
  end)

  local function principal_from(properties)
    local head = ("bootstrap.servers=%s\nsecurity.protocol=SSL\n"):format(secured.address "MUTUAL")
    local options, err = kafka.config.load(process.temporary_file(head .. properties))
    if not options then return err end
    local client = kafka.client(options)
    local principal = secured.principal(client)
    client:close()
    return principal
  end

  it("works from a Java file with PEM text on continuation lines", function()
    local function inline(path)
      return (files.read(path):gsub("\n$", ""):gsub("\n", " \\\n  "))
    end
    local properties = table.concat({
      "ssl.truststore.certificates=" .. inline(certificates.authority.certificate),
      "ssl.keystore.certificate.chain=" .. inline(certificates.bob.certificate),
      "ssl.keystore.key=" .. inline(certificates.encrypted_key(certificates.bob, "sesame")),
      "ssl.key.password=sesame",
    }, "\n")
    assert.equal("CN=bob", principal_from(properties))
  end)

  it("works from a JKS store once it is converted as the error says", function()
    local old, new = process.temporary_path ".jks", process.temporary_path ".p12"
    local authority = certificates.authority.certificate
    keytool(
      "-importcert",
      "-file",
      authority,
      "-keystore",
      old,
      "-storetype",
      "JKS",
      "-storepass",
      "changeit"
    )
    local properties = "ssl.truststore.password=changeit\nssl.keystore.type=PEM\n"
      .. ("ssl.keystore.location=%s\nssl.truststore.location="):format(certificates.alice.both)
    local advice = principal_from(properties .. old).message:match "keytool (.-),"
    advice = advice:gsub("%u+%.%w+", { ["OLD.jks"] = old, ["NEW.p12"] = new })
    keytool(
      unpack(require("pl.List").split(advice .. " -srcstorepass changeit -deststorepass changeit"))
    )
    assert.equal("CN=alice", principal_from(properties .. new))
  end)
end)
