local kafka = require "kafmoon"
local process = require "spec.support.process"

local SECRET = "s3cr+t/Hunter2=="
local PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
local SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"

local function load(contents)
  local options, err = kafka.config.load(process.temporary_file(contents, ".properties"))
  return assert(options, tostring(err))
end

local function refusal(contents)
  local options, err = kafka.config.load(process.temporary_file(contents, ".properties"))
  assert.is_nil(options)
  assert.equal("INVALID_CONFIGURATION", err.name)
  assert.not_matches("hunter2", err.message:lower())
  return err.message
end

local CONFLUENT_JAVA = ([[
# Required connection configs for Kafka producer, consumer, and admin
bootstrap.servers=broker.example:9092
security.protocol=SASL_SSL
sasl.jaas.config=%s required \
    username='KEY' \
    password='%s';
sasl.mechanism=PLAIN
client.dns.lookup=use_all_dns_ips
session.timeout.ms=45000
acks=all

key.serializer=org.apache.kafka.common.serialization.StringSerializer
schema.registry.url=https://registry.example
schema.registry.ssl.truststore.location=registry.jks
basic.auth.user.info=a:b
]]):format(PLAIN, SECRET)

local CONFLUENT = {
  bootstrap_servers = "broker.example:9092",
  security_protocol = "SASL_SSL",
  sasl_mechanism = "PLAIN",
  sasl_username = "KEY",
  sasl_password = SECRET,
  session_timeout_ms = 45000,
  acks = "all",
}

describe("kafka.config.load", function()
  it("reads Confluent Cloud's file for Java, into options that a client takes", function()
    assert.same(CONFLUENT, load(CONFLUENT_JAVA))
    assert(kafka.client(load(CONFLUENT_JAVA)):close())
  end)

  it("reads the same from the file for librdkafka", function()
    local file = "metadata.broker.list=broker.example:9092\nsecurity.protocol=sasl_ssl\n"
      .. "sasl.mechanisms=plain\nsasl.username=KEY\nsasl.password=%s\nsession.timeout.ms=45000\n"
      .. "request.required.acks=ALL\nssl.ca.location=probe\napi.version.request=true"
    assert.same(CONFLUENT, load(file:format(SECRET)))
  end)

  for name, saved in pairs {
    ["CRLF"] = CONFLUENT_JAVA:gsub("\n", "\r\n"),
    ["CR"] = CONFLUENT_JAVA:gsub("\n", "\r"),
    ["a byte order mark"] = "\239\187\191" .. CONFLUENT_JAVA:gsub("^#.-\n", ""),
    ["space around each line"] = CONFLUENT_JAVA:gsub("\n", " \t\n  "),
    ["colons"] = CONFLUENT_JAVA:gsub("\n([%w.]+)=", "\n%1 : "),
    ["keys in upper case"] = CONFLUENT_JAVA:gsub("\n[%w.]+=", string.upper),
    ["a key given twice"] = "acks=maybe\n! a comment \\\n" .. CONFLUENT_JAVA,
    ["empty values"] = CONFLUENT_JAVA .. "ssl.keystore.location=\ngroup.id=\n",
  } do
    it("gives the same with " .. name, function()
      assert.same(CONFLUENT, load(saved))
    end)
  end

  it("reads PKCS#12 stores, as Aiven and Strimzi hand out", function()
    assert.same(
      {
        security_protocol = "SSL",
        ssl_keystore_location = "client.keystore.p12",
        ssl_keystore_password = "one",
        ssl_key_password = "one",
        ssl_truststore_location = "ca.p12",
        ssl_truststore_password = "two",
        ssl_min_version = "TLSv1.3",
        ssl_endpoint_identification_algorithm = "none",
      },
      load [[
        security.protocol=SSL
        ssl.protocol=TLS
        ssl.enabled.protocols=TLSv1.3
        ssl.keystore.type=pkcs12
        ssl.keystore.location=client.keystore.p12
        ssl.keystore.password=one
        ssl.key.password=one
        ssl.truststore.location=ca.p12
        ssl.truststore.password=two
        ssl.endpoint.identification.algorithm=
      ]]
    )
  end)

  it("reads PEM stores", function()
    assert.same(
      { ssl_ca_location = "ca.crt", ssl_certificate_location = "user.pem" },
      load [[
        ssl.truststore.location=ca.crt
        ssl.truststore.type=PEM
        ssl.keystore.type=pem
        ssl.keystore.location=user.pem
      ]]
    )
  end)

  it("gives PEM text its line breaks back", function()
    local line = ("A"):rep(64)
    local pem = ("-----BEGIN CERTIFICATE-----\n%s\nAA==\n-----END CERTIFICATE-----\n"):format(line)
    for _, separator in ipairs { "\\\n", " \\\n  ", "\\n", "\\n\\\n" } do
      local file = "ssl.truststore.certificates=" .. pem:rep(2):gsub("\n", separator)
      assert.same({ ssl_ca_pem = pem:rep(2) }, load(file))
    end
    assert.matches("backslash", refusal("ssl.keystore.key=" .. pem))
  end)

  it("passes over an empty identification algorithm where there is no TLS", function()
    local file = "security.protocol=SASL_PLAINTEXT\nssl.endpoint.identification.algorithm="
    assert.same({ security_protocol = "SASL_PLAINTEXT" }, load(file))
  end)

  it("leaves TLS keys without a protocol for the client to refuse", function()
    assert.error_matches(function()
      kafka.client(load "bootstrap.servers=127.0.0.1:1\nssl.ca.location=ca.pem")
    end, "needs security_protocol SSL")
  end)

  for written, password in pairs {
    [ [["a b;c='d'"]] ] = "a b;c='d'",
    [ [["a\\"b\\\\c"]] ] = [[a"b\c]],
    [ [[\"a\=b\"]] ] = "a=b",
    [ [["\u00e4\u20AC\ud83d\ude00ä"]] ] = "ä€😀ä",
    [ [["\\101//b/*c*/"]] ] = "A//b/*c*/",
    ["bare-word /* old */"] = "bare-word",
  } do
    it("reads the JAAS password " .. written, function()
      local file = "sasl.jaas.config=%s Required username = me tokenauth=true password=%s;"
      assert.same(
        { sasl_username = "me", sasl_password = password, sasl_scram_token_auth = true },
        load(file:format(SCRAM, written))
      )
    end)
  end

  it("keeps the backslashes of a librdkafka password", function()
    assert.equal([[a\nb\user#=]], load([[sasl.password=a\nb\user#\=]]).sasl_password)
  end)

  it("translates the other clients' names and values", function()
    assert.same(
      {
        partition_assignment_strategy = "cooperative-sticky,range",
        partitioner = "crc32",
        auto_offset_reset = "earliest",
        compression_type = "zstd",
        compression_zstd_level = 7,
        linger_ms = 0.5,
        buffer_memory = 2 ^ 30,
        delivery_timeout_ms = 2 ^ 31 - 1,
        max_block_ms = 2 ^ 31 - 1,
        enable_idempotence = true,
        enable_auto_commit = false,
        isolation_level = "read_committed",
        send_buffer_bytes = -1,
      },
      load [[
        partition.assignment.strategy=org.apache.kafka.clients.consumer.CooperativeStickyAssignor, \
          org.apache.kafka.clients.consumer.RangeAssignor
        partitioner=consistent_random
        auto.offset.reset=Smallest
        compression.level=7
        compression.codec=ZSTD
        queue.buffering.max.ms=0.5
        queue.buffering.max.kbytes=1048576
        message.timeout.ms=0
        max.block.ms=9223372036854775807
        enable.idempotence=TRUE
        enable.auto.commit=0
        isolation.level=READ_COMMITTED
        socket.send.buffer.bytes=0
      ]]
    )
  end)

  it("knows a JKS store by what it holds, and says how to convert it", function()
    local jks = process.temporary_file("\254\237\254\237\0\0\0\2", ".p12")
    local pkcs12 = process.temporary_file("\48\130\1\1", ".jks")
    assert.matches("line 2: .*keytool %-importkeystore", refusal("\nssl.keystore.location=" .. jks))
    assert.matches("keytool", refusal "ssl.truststore.location=elsewhere/client.truststore.jks")
    assert.same(
      { ssl_truststore_location = pkcs12 },
      load("ssl.truststore.type=JKS\nssl.truststore.location=" .. pkcs12)
    )
  end)

  for _, case in ipairs {
    { "sasl.mechanism=AWS_MSK_IAM", "sasl_oauthbearer_token" },
    { "sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;", "OAUTHBEARER" },
    { "sasl.client.callback.handler.class=a.Handler", "sasl_oauthbearer_token" },
    { "sasl.oauthbearer.client.secret=hunter2", "sasl_oauthbearer_token" },
    { "sasl.mechanism=GSSAPI", 'one of PLAIN, .*, not "GSSAPI"' },
    { "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required;", "Kerberos" },
    { "sasl.jaas.config=hunter2 required;", "mechanism object" },
    { "sasl.jaas.config=hunter2", "login module" },
    { "sasl.jaas.config=" .. PLAIN .. ' required username="a" password="hunter2;', "name=" },
    {
      "sasl.jaas.config=" .. PLAIN .. ' required\n username="a"\n password="hunter2";',
      "backslash",
    },
    { "sasl.jaas.config=" .. PLAIN .. " required username=a password=b;hunter2", "semicolon" },
    { "ssl.crl.location=revoked.pem", "ssl.crl.location cannot be honoured" },
    { "ssl.cipher.suites=TLS_AES_256_GCM_SHA384", "remove it" },
    { "ssl.enabled.protocols=TLSv1.1", "TLSv1.2 or TLSv1.3" },
    { "ssl.keystore.type=PKCS11\nssl.keystore.location=card", "PKCS12 or PEM" },
    { "sasl.pasword=hunter2", 'did you mean "sasl.password"' },
    { "sasl.passwordHunter2=x", "cannot be honoured" },
    { "security.protocol=SSL\\\nsasl.password=hunter2", "security.protocol must be one of" },
    { "linger.ms=soon", 'linger.ms must be a number, not "soon"' },
    { "partitioner.class=com.example.ByTenant", "partitioner.class must be one of" },
    { "config.providers=env\nsasl.password=${env:hunter2}", "config providers" },
    { "ssl.key.password=hunter2\\u12", "four hex digits" },
    { "sasl.password=hunter2\228", "save the file as UTF%-8" },
    { "\255\254a\0=\0b\0", "UTF%-16" },
    { '{"security.protocol": "SSL"}', "not a key=value line" },
  } do
    it("refuses " .. ("%q"):format(case[1]):gsub("[^ -~]", "?"):sub(-60), function()
      assert.matches(case[2], refusal(case[1]))
    end)
  end

  it("refuses what is not a small file", function()
    assert.matches("larger than", refusal(("#"):rep(5e6)))
    for path, reason in pairs {
      [process.temporary_path()] = "cannot read .*: No such file",
      [process.temporary_directory()] = "Is a directory",
      ["sasl.password=hunter2"] = "^config.load takes the path of a file, not its text$",
    } do
      assert.matches(reason, select(2, kafka.config.load(path)).message)
    end
  end)
end)
