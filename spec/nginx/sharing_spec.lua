local eventually = require "spec.support.eventually"
local fixture = require "spec.nginx.fixture"
local free_port = require "spec.support.free_port"
local List = require "pl.List"
local producing = require "spec.support.producing"
local tablex = require "pl.tablex"
local wrk = require "spec.support.wrk"

local function await_no_connections(server, idle_descriptors)
  eventually(function()
    fixture.heap(server)
    return fixture.descriptors(server:workers()[1]) <= idle_descriptors, "a connection is open"
  end)
end

describe("in nginx's workers", function()
  after_each(fixture.clean_up)

  local MAKE = "kafka.client(options()):producer()"
  local PLACES = {
    init_by_lua = { init = "package.loaded.producer = " .. MAKE },
    init_worker_by_lua = {
      http = ("init_worker_by_lua_block { package.loaded.producer = %s }"):format(MAKE),
    },
    ["a module"] = { init = ("function package.preload.producer() return %s end"):format(MAKE) },
  }

  for place, settings in pairs(PLACES) do
    it(("a producer from %s works in each, with an id of its own"):format(place), function()
      local port = free_port()
      local server, cluster = fixture.start(tablex.update({
        workers = 2,
        server = ([[
          listen 127.0.0.1:%d reuseport;
          location = /send {
            content_by_lua_block {
              ngx.print(assert(require("producer"):send_sync("t", nil, "v")) and ngx.worker.pid())
            }
          }
        ]]):format(port),
      }, settings))
      local answered, count = {}, 0
      server.port = port
      eventually(function()
        answered[assert(tonumber(server:request("/send").body), server:log())] = true
        count = count + 1
        return count >= 20 and tablex.size(answered) == 2
      end)
      assert.equal(count, cluster:partition("t", 0).end_offset)
      assert.equal(2, #cluster:requests "InitProducerId")
      assert.equal(2, fixture.distinct(cluster, "Produce", "connection"))
    end)
  end

  it("a record from before the fork is refused, and its producer still works", function()
    local server, cluster = fixture.start {
      workers = 2,
      init = [[
        producer = kafka.client(options()):producer()
        state.refusal = tostring(select(2, producer:send("t", nil, "early")))
      ]],
      http = "init_worker_by_lua_block { assert(producer:send('t', nil, 'worker')) }",
    }
    assert.matches("first use them in init_worker_by_lua", server:run "return state.refusal")
    fixture.await_values(cluster, 2)
    server:quit()
    assert.same({ "worker", "worker" }, producing.values(cluster))
  end)

  it("requests that wait together share a batch", function()
    local server, cluster = fixture.start { init = "producer = " .. MAKE }
    server:run [[
      assert(producer:send_sync("t", nil, "first"))
      local threads = {}
      for i = 1, 50 do
        threads[i] = ngx.thread.spawn(producer.send_sync, producer, "t", nil, "v")
      end
      for i = 1, 50 do assert(select(2, ngx.thread.wait(threads[i]))) end
    ]]
    assert.equal(51, cluster:partition("t", 0).end_offset)
    assert.equal(2, #cluster:requests "Produce")
  end)

  local ON_EVERY_REQUEST = {
    dropped = [[
      local given = options { max_api_versions = { Produce = 12 }, on_error = function() end }
      assert(kafka.client(given):producer():send("t", nil, "v"))
    ]],
    closed = [[
      local client = kafka.client(options())
      assert(client:producer():send("t", nil, "v"))
      assert(client:close())
    ]],
    shared = [[
      local given = options { on_error = function() end }
      assert(kafka.shared_producer("name", given):send("t", nil, "v"))
    ]],
  }

  for name, source in pairs(ON_EVERY_REQUEST) do
    it(("a producer for each request (%s) loses and exhausts nothing"):format(name), function()
      local server, cluster = fixture.start {
        server = ([[location = /send {
          return 200;
          log_by_lua_block { state.sent = (state.sent or 0) + 1 %s }
        }]]):format(source),
      }
      local function heap_after(requests)
        local load = wrk.start(server.url .. "/send")
        fixture.await(server, "(state.sent or 0) > " .. requests)
        load:stop()
        eventually(function()
          return cluster:partition("t", 0).end_offset == server:run "return state.sent"
        end)
        return fixture.heap(server), server:run "return state.sent"
      end
      local before, warm = heap_after(10000)
      local after, sent = heap_after(warm + 20000)
      local bytes_each = (after - before) * 1024 / (sent - warm)
      assert.is_true(bytes_each < 50, bytes_each .. " bytes a request")
      assert.equal(1, #cluster:requests "InitProducerId")
      assert.equal(1, fixture.distinct(cluster, "Produce", "connection"))
      assert.same({}, server:errors())
    end)
  end

  it("clients share connections only if their options and credentials agree", function()
    local server = fixture.start()
    local shares = server:run [[
      local function core(more) return kafka.client(options(more)):core() end
      local function tenant(name)
        return core {
          security_protocol = "SASL_PLAINTEXT",
          sasl_mechanism = "OAUTHBEARER",
          sasl_oauthbearer_token = function() return name end,
        }
      end
      local function user(password)
        return core {
          security_protocol = "SASL_PLAINTEXT",
          sasl_mechanism = "PLAIN",
          sasl_username = "user",
          sasl_password = password,
        }
      end
      return {
        producer_option = core { linger_ms = 1 } == core { linger_ms = 2 },
        client_option = core { client_id = "a" } == core { client_id = "b" },
        same_token = tenant "a" == tenant "a",
        other_token = tenant "a" == tenant "b",
        same_password = user "a" == user "a",
        other_password = user "a" == user "b",
      }
    ]]
    assert.same({
      producer_option = true,
      client_option = false,
      same_token = true,
      other_token = false,
      same_password = true,
      other_password = false,
    }, shares)
  end)

  it("clients whose options all differ do not pile up connections", function()
    local server, cluster = fixture.start()
    server:run [[
      for i = 1, 400 do
        local producer = kafka.client(options { client_id = "request-" .. i }):producer()
        assert(producer:send_sync("t", nil, "v"))
      end
    ]]
    assert.equal(400, cluster:partition("t", 0).end_offset)
    assert.is_true(fixture.descriptors(server:workers()[1]) < 200)
  end)

  it("a shared producer is replaced when its options change, and old handles work", function()
    local server, cluster = fixture.start()
    assert.same(
      { true, false },
      server:run [[
        local old = kafka.shared_producer("name", options { linger_ms = 60000 })
        local same = kafka.shared_producer("name", options { linger_ms = 60000 })
        assert(old:send("t", nil, "buffered"))
        local new = kafka.shared_producer("name", options { client_id = "new" })
        state.old = old
        assert(new:send("t", nil, "new"))
        return { old == same, old == new }
      ]]
    )
    assert.same({ "buffered", "new" }, fixture.await_values(cluster, 2))
    assert.equal(2, server:run "return assert(state.old:send_sync('t', nil, 'old')).offset")
  end)

  it("an idle shared producer is closed, and its handle opens it again", function()
    local server, cluster = fixture.start()
    server:run "kafka.sleep(0)"
    local idle_descriptors = fixture.descriptors(server:workers()[1])
    server:run [[
      local given = options { metadata_max_idle_ms = 50, connections_max_idle_ms = 50 }
      state.find = function() return kafka.shared_producer("name", given) end
      state.handle = state.find()
      assert(state.handle:send_sync("t", nil, "1"))
    ]]
    fixture.await(server, "state.find() ~= state.handle")
    await_no_connections(server, idle_descriptors)
    server:run "assert(state.handle:send_sync('t', nil, '2'))"
    assert.same(List { "1", "2" }, producing.values(cluster))
  end)
end)
