-- The TLS transport, against the mock behind socat.
local certificates = require "spec.support.certificates"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local free_port = require "spec.support.free_port"
local kafka = require "kafmoon"
local mock = require "kafmoon.mock"
local process = require "spec.support.process"
local socket = require "socket"
local tablex = require "pl.tablex"

describe("the TLS transport", function()
  local cluster, port, proxies, clients

  local function socat(listen, target_port)
    local argv = { "socat", "-d", "-d", listen .. ",bind=127.0.0.1,fork,reuseaddr,nodelay" }
    table.insert(argv, "TCP:127.0.0.1:" .. target_port .. ",nodelay")
    local proxy = process.spawn(argv)
    table.insert(proxies, proxy)
    eventually(function()
      return proxy:stderr():find "listening on", proxy:stderr()
    end)
    return proxy
  end

  local function serve(certificate, settings)
    local listen = "OPENSSL-LISTEN:%d,cert=%s,%s"
    return socat(
      listen:format(port, certificate.both, settings or "verify=0"),
      cluster.brokers[1].port
    )
  end

  local function connect(changes)
    local options = {
      bootstrap_servers = "127.0.0.1:" .. port,
      security_protocol = "SSL",
      dns_servers = "127.0.0.1:1",
      ssl_ca_location = certificates.authority.certificate,
    }
    for name, value in pairs(changes or {}) do
      options[name] = value or nil
    end
    local client = kafka.client(options)
    client:on("log", function() end)
    table.insert(clients, client)
    return client
  end

  local function failure(changes)
    local response, err = connect(changes):request "ApiVersions"
    assert.is_nil(response)
    assert.is_true(err.fatal, err.message)
    return tostring(err)
  end

  before_each(function()
    cluster, port, proxies, clients = assert(mock.cluster {}), free_port(), {}, {}
    cluster:intercept("Metadata", function(_, context)
      context:handle().brokers[1].port = port
    end)
  end)

  after_each(function()
    for _, client in ipairs(clients) do
      client:close(0)
    end
    for _, proxy in ipairs(proxies) do
      proxy:signal "TERM"
      proxy:wait()
    end
    cluster:close()
  end)

  for _, version in ipairs { "TLS1.2", "TLS1.3" } do
    it("carries records of every size through a small socket buffer in " .. version, function()
      serve(certificates.broker, "verify=0,openssl-max-proto-version=" .. version)
      local client, sent = connect { send_buffer_bytes = 20000 }, {}
      local producer = client:producer()
      for i = 1, 90 do
        sent[i] = string.char(i):rep(math.floor(1.164 ^ i))
        assert(producer:send("orders", nil, sent[i]))
        if i % 7 == 0 then assert(producer:flush(60)) end
      end
      assert(producer:flush(60))
      local consumer, read = client:consumer { stop_at_end = true }, {}
      consumer:subscribe { "orders" }
      for record in consumer:records() do
        table.insert(read, record.value)
      end
      assert.is_true(tablex.deepcompare(sent, read))
      assert.equal(0, client:stats().disconnects)
    end)
  end

  it("connects again after a broker hangs up", function()
    serve(certificates.broker)
    cluster:fail { api = "Produce", error = "DISCONNECTED", after = true }
    assert.equal(0, assert(connect():producer():send_sync("orders", nil, "once")).offset)
    assert.equal(1, cluster:partition("orders", 0).end_offset)
  end)

  it("sends a host's name, but no address, as SNI", function()
    local server = assert(socket.bind("127.0.0.1", port))
    server:settimeout(0)
    for host, named in pairs { localhost = true, ["127.0.0.1"] = false } do
      local client = connect { bootstrap_servers = host .. ":" .. port }
      client:send("ApiVersions", {}, function() end)
      local peer = eventually(function()
        return server:accept()
      end)
      peer:settimeout(0)
      local hello = eventually(function()
        local bytes = select(3, peer:receive "*a")
        return #bytes > 0 and bytes
      end)
      assert.equal(named, hello:find(host, 1, true) ~= nil)
      client:close(0)
      peer:close()
    end
    server:close()
  end)

  it("checks the certificate against the name that it was given", function()
    serve(
      certificates.issue(
        "localhost",
        { issuer = certificates.authority, names = "IP:127.0.0.1,DNS:other.invalid" }
      )
    )
    assert(connect():request "ApiVersions")
    assert.matches(
      "not for the host localhost",
      failure { bootstrap_servers = "localhost:" .. port }
    )
  end)

  it("follows a chain, and takes an intermediate CA as an anchor", function()
    serve(certificates.issue("b", { issuer = certificates.intermediate, names = "IP:127.0.0.1" }))
    assert(connect():request "ApiVersions")
    assert(
      connect({ ssl_ca_location = certificates.intermediate.certificate }):request "ApiVersions"
    )
  end)

  it("trusts a CA file once it has been put right", function()
    serve(certificates.broker)
    local path = process.temporary_file(files.read(certificates.stranger.certificate))
    local client = connect { ssl_ca_location = path }
    assert.matches("unknown CA", select(2, client:request "ApiVersions").message)
    os.rename(process.temporary_file(files.read(certificates.authority.certificate)), path)
    assert(client:request "ApiVersions")
  end)

  it("presents a client certificate, and says when one is wanted", function()
    serve(certificates.broker, "verify=1,cafile=" .. certificates.authority.certificate)
    local old_style = certificates.encrypted_key(certificates.bob, "sesame", "-traditional")
    for _, identity in ipairs {
      { ssl_keystore_location = certificates.pkcs12(certificates.alice, "") },
      {
        ssl_certificate_pem = files.read(certificates.bob.certificate),
        ssl_key_location = old_style,
        ssl_key_password = "sesame",
      },
    } do
      assert(connect(identity):request "ApiVersions")
    end
    assert.matches("requires a client certificate", failure())
  end)

  it("says what is wrong with a file, and shows nothing of what it holds", function()
    serve(certificates.broker)
    local alice, bob = certificates.alice, certificates.bob
    local locked = certificates.encrypted_key(alice, "sesame")
    local damaged = files.read(alice.certificate):gsub("\n....", "\n", 1)
    local bare_key = files.read(alice.key):match "\n(.-)\n%-"
    for _, case in ipairs {
      {
        "ssl_ca_location .*absent: No such file",
        ssl_ca_location = process.temporary_path "absent",
      },
      { "holds no PEM certificate", ssl_ca_location = alice.key },
      { "ssl_certificate_pem: .*damaged", ssl_certificate_pem = damaged },
      { "no PEM private key", ssl_certificate_location = alice.certificate },
      {
        "not the certificate's",
        ssl_certificate_location = alice.both,
        ssl_key_location = bob.key,
      },
      { "ssl_key_password", ssl_certificate_location = alice.both, ssl_key_location = locked },
      {
        "ssl_key_location: No such",
        ssl_certificate_location = alice.both,
        ssl_key_location = bare_key,
      },
      {
        "password is missing or wrong",
        ssl_keystore_location = certificates.pkcs12(alice, "a"),
        ssl_keystore_password = "hunter2",
      },
      { "no private key", ssl_keystore_location = certificates.pkcs12(alice, "", "-nokeys") },
      {
        "openssl pkcs12 %-legacy",
        ssl_keystore_location = certificates.pkcs12(alice, "", "-legacy"),
      },
      { "keytool", ssl_keystore_location = process.temporary_file "\254\237\254\237\0\0\0\2" },
    } do
      local words = table.remove(case)
      local message = failure(case)
      assert.matches("^TLS_FAILED: .*" .. words, message)
      assert.not_matches("hunter2", message)
      assert.not_matches(bare_key:sub(-20), message, 1, true)
    end
  end)

  it("names a port that does not speak TLS", function()
    local plain = "127.0.0.1:" .. cluster.brokers[1].port
    assert.matches("^SECURITY_MISMATCH.*not speak TLS", failure { bootstrap_servers = plain })
  end)

  it("waits for a broker whose proxy takes connections before it is up", function()
    local front = port
    port = free_port()
    local proxy = socat("TCP-LISTEN:" .. front, port)
    local client, attempts = connect { bootstrap_servers = "127.0.0.1:" .. front }, 0
    client:on("state", function(change)
      attempts = attempts + (change.state == "DISCONNECTED" and 1 or 0)
    end)
    local delivery = kafka.spawn(function()
      return client:producer():send_sync("orders", nil, "value")
    end)
    eventually(function()
      return attempts >= 4, proxy:stderr()
    end)
    serve(certificates.broker)
    assert.equal(0, assert(delivery:wait()).offset)
  end)
end)
