local Scene = require "spec.support.scene"
local eventually = require "spec.support.eventually"
local server = require "kafmoon.runtime.server"

describe("finding a broker's address", function()
  local scene, cluster, dns, port

  before_each(function()
    scene = Scene.new { brokers = 1 }
    cluster, dns = scene.cluster, require "spec.support.dns" { "127.0.0.1" }
    port = cluster.brokers[1].port
    scene:finally(dns.close)
  end)

  after_each(function()
    scene:close()
  end)

  local function client_by_name()
    return scene:client { bootstrap_servers = "broker.test:" .. port, dns_servers = dns.address }
  end

  -- Counts the connections that it hangs up on.
  local function decoy(host)
    local visits = { count = 0 }
    local listener = assert(server.listen(host, port, function(peer)
      visits.count = visits.count + 1
      peer:close()
    end))
    scene:finally(function()
      listener:close()
    end)
    return visits
  end

  it("reads /etc/hosts", function()
    local options = { bootstrap_servers = "localhost:" .. port, dns_servers = dns.address }
    assert(scene:client(options):request("ApiVersions"))
    assert.equal(0, dns.lookups)
  end)

  it("dials IPv6", function()
    local client = scene:client { bootstrap_servers = "[::1]:" .. port }
    local _, err = client:request("ApiVersions", {}, { fail_fast = true })
    assert.matches(("cannot connect to the broker at [::1]:%d"):format(port), err.message, 1, true)
    assert.not_matches("resolve", err.message)
  end)

  it("treats an unknown name as not ready, and recovers when it appears", function()
    dns.addresses = {}
    local client = client_by_name()
    assert.is_false(client:ready(-1))
    local lost = scene:await("state", { state = "DISCONNECTED" })[1]
    assert.matches("broker.test:%d+: cannot resolve the name", lost.error.message)
    dns.addresses = { "127.0.0.1" }
    assert(client:request("ApiVersions"))
  end)

  it("moves to the next address after a refusal or a failed attempt", function()
    dns.addresses = { "127.0.0.3", "127.0.0.2", "127.0.0.1" }
    local visits = decoy "127.0.0.2"
    assert(client_by_name():request("ApiVersions"))
    assert.same({ 1, 1 }, { visits.count, dns.lookups })
  end)

  it("resolves again after losing a connection, and tries the last address last", function()
    dns.addresses = { "127.0.0.1", "127.0.0.2" }
    local visits, client = decoy "127.0.0.2", client_by_name()
    assert(client:request("ApiVersions"))
    assert.same({ 0, 1 }, { visits.count, dns.lookups })
    client:disconnect(-1)
    assert(client:request("ApiVersions"))
    assert.same({ 1, 2 }, { visits.count, dns.lookups })
  end)

  it("forgets the addresses of a broker's old host name", function()
    local host = "old.test"
    cluster:intercept("Metadata", function(_, context)
      context:handle().brokers[1].host = host
    end)
    dns.addresses = { "127.0.0.2", "127.0.0.3" }
    local old, older = decoy "127.0.0.2", decoy "127.0.0.3"
    local client = scene:client { dns_servers = dns.address, reconnect_backoff_ms = 1e6 }
    assert.is_nil(client:request("ApiVersions", {}, { node = 1, fail_fast = true }))
    host, dns.addresses = "new.test", { "127.0.0.1" }
    eventually(function()
      return client:metadata({}, { refresh = true }).brokers[1].host == host
    end)
    assert(client:request("ApiVersions", {}, { node = 1 }))
    assert.same({ 1, 0 }, { old.count, older.count })
  end)
end)
