local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local fixture = require "spec.nginx.fixture"
local process = require "spec.support.process"
local producing = require "spec.support.producing"
local wrk = require "spec.support.wrk"

local PRODUCER = "producer = kafka.client(options()):producer()"
local LIBRARY = files.build .. "/lib/kafmoon/libkafmoon.so"

describe("the nginx host", function()
  after_each(fixture.clean_up)

  it("wakes an idle worker for each deadline and each new connection", function()
    local server, cluster = fixture.start()
    -- Left to nginx's own timers, these 200 turns would take minutes.
    server:run [[
      local client = kafka.client(options { reconnect_backoff_ms = 1 })
      for _ = 1, 100 do
        assert(kafka.sleep(0.001))
        assert(client:disconnect(1) and client:request("Metadata", { topics = {} }, { node = 1 }))
      end
    ]]
    assert.is_true(fixture.distinct(cluster, "Metadata", "connection") >= 100)
  end)

  it("takes no signal and starts no thread, and outlives a child process", function()
    local server = fixture.start { init = PRODUCER }
    local function traits()
      local worker, found = server:workers()[1], {}
      for _, name in ipairs { "SigBlk", "SigIgn", "SigCgt", "Threads" } do
        found[name] = fixture.status(worker, name)
      end
      return found
    end
    server:run "return true"
    local before = traits()
    server:run [[
      assert(producer:send_sync("t", nil, "before") and producer:send("t", nil, "buffered"))
      io.popen("true"):close()
    ]]
    assert.equal(2, server:run "return assert(producer:send_sync('t', nil, 'after')).offset")
    assert.same(before, traits())
  end)

  it("resolves a host name with no resolver directive", function()
    local server, cluster = fixture.start()
    local source = [[
      local client = kafka.client { bootstrap_servers = "localhost:" .. ... }
      return #assert(client:request("Metadata", { topics = {} })).brokers
    ]]
    assert.equal(1, server:run(source, cluster.brokers[1].port))
  end)

  it("runs any number of callbacks and tasks in the same memory", function()
    local server = fixture.start()
    local function resident_after(count)
      server:run("for _ = 1, ... do kafka.spawn(tostring, 1):wait() end", count)
      fixture.heap(server)
      return tonumber(fixture.status(server:workers()[1], "VmRSS"))
    end
    local before = resident_after(10000)
    local grown = resident_after(50000) - before
    assert.is_true(grown < 4096, grown .. " kB")
    assert.is_true(server:run "return ngx.timer.running_count()" <= 2)
  end)

  it("runs 10,000 waiting tasks on a single timer's allowance", function()
    local server = fixture.start { init = PRODUCER, http = "lua_max_running_timers 1;" }
    local source = [[
      local tasks = {}
      for i = 1, 10000 do tasks[i] = kafka.spawn(producer.send_sync, producer, "t", nil, "v") end
      return assert(kafka.wait_all(tasks))[10000].offset
    ]]
    assert.equal(9999, server:run(source))
  end)

  it("keeps deadlines while nginx has no timer to spare, and starts once it has", function()
    local server, cluster = fixture.start { init = PRODUCER, http = "lua_max_running_timers 1;" }
    server:run "ngx.timer.at(0, function() repeat ngx.sleep(0.01) until state.free end)"
    fixture.await(server, "ngx.timer.running_count() == 1")
    local source = "return select(2, producer:send_sync('t', nil, 'v', { timeout = 0.1 })).name"
    assert.equal("WAIT_TIMED_OUT", server:run(source))
    assert.matches("lua_max_running_timers are not enough", server:log())
    server:run "state.free = true"
    assert.same({ "v" }, fixture.await_values(cluster, 1))
  end)

  it("recovers from ngx.exit in a callback", function()
    local server, cluster = fixture.start { init = PRODUCER }
    server:run "producer:send('t', nil, '1', { on_delivery = function() ngx.exit(500) end })"
    fixture.await_values(cluster, 1)
    server:await_log "a task or callback called ngx.exit"
    assert.equal(1, server:run "return assert(producer:send_sync('t', nil, '2')).offset")
    server:quit()
  end)

  it("refuses lua_code_cache off, and leaks nothing", function()
    local server = fixture.start { http = "lua_code_cache off;" }
    local source = "local _, err = kafka.sleep(0) return tostring(err)"
    server:run(source)
    local before = fixture.descriptors(server:workers()[1])
    for _ = 1, 20 do
      assert.matches("is lua_code_cache off", server:run(source))
    end
    assert.is_true(fixture.descriptors(server:workers()[1]) <= before + 1)
    server:quit()
  end)

  it("names the symbol that an nginx lacks", function()
    local directory = process.temporary_directory()
    process.output { "mkdir", directory .. "/kafmoon" }
    local asking_for_another = files.read(LIBRARY):gsub("ngx_add_channel_", "ngx_add_unknown_")
    files.write(directory .. "/kafmoon/libkafmoon.so", asking_for_another)
    local server = fixture.start { lua_cpath = directory .. "/?.so;;" }
    local err = server:run "return tostring(select(2, kafka.sleep(0)))"
    assert.matches("does not export ngx_add_unknown_event", err)
  end)

  it("has a library that is never unloaded, and takes nothing from nginx's OpenSSL", function()
    assert.matches("NODELETE", process.output { "readelf", "--dynamic", LIBRARY })
    assert.not_matches("SSL_", process.output { "nm", "--dynamic", LIBRARY })
  end)

  it("gives each waiter its own answer while others time out", function()
    local server = fixture.start { init = PRODUCER }
    server:run [[
      local function wait_often(timeout)
        for _ = 1, 50 do
          local began = kafka.now()
          local ack, err = producer:send_sync("t", nil, "v", { timeout = timeout })
          assert(ack or (err.name == "WAIT_TIMED_OUT" and kafka.now() >= began + timeout), err)
        end
        return true
      end
      -- This one outlasts the semaphore's own timeout.
      local began, tasks = kafka.now(), { kafka.spawn(kafka.sleep, 1.1) }
      for i = 1, 20 do tasks[i + 1] = kafka.spawn(wait_often, i / 5000) end
      assert(kafka.wait_all(tasks) and kafka.now() >= began + 1.1)
    ]]
    assert.same({}, server:errors())
  end)

  describe("after HTTP clients hang up", function()
    local WAITS = [[
      location = /send {
        content_by_lua_block {
          state.begun = state.begun + 1
          producer:send_sync("t", nil, "v")
        }
      }
      location = /for-ever {
        content_by_lua_block {
          state.begun = state.begun + 1
          state.endless:wait()
        }
      }
    ]]

    local function start(init)
      return fixture.start {
        init = init .. " state.begun = 0",
        http = "lua_check_client_abort on;",
        server = WAITS,
      }
    end

    local function abort(server, target, count)
      local requests, begun = {}, server:run "return state.begun"
      for i = 1, count do
        requests[i] = server:begin(target)
      end
      fixture.await(server, "state.begun == " .. begun + count)
      for _, request in ipairs(requests) do
        request:abort()
      end
    end

    it("forgets waits that nothing would ever end", function()
      local server = start ""
      server:run "state.endless = kafka.spawn(kafka.sleep, 3600)"
      abort(server, "/for-ever", 500)
      fixture.await(server, "state.endless.ended.count == 0")
      local before = fixture.heap(server)
      for _ = 1, 6 do
        abort(server, "/for-ever", 500)
      end
      eventually(function()
        local grown = fixture.heap(server) - before
        return grown < 400, grown .. " kB"
      end)
      assert.same({}, server:errors())
    end)

    it("delivers their records once", function()
      local server, cluster = start(PRODUCER)
      local release = producing.hold(cluster, "Produce")
      abort(server, "/send", 200)
      release()
      server:quit()
      assert.equal(200, cluster:partition("t", 0).end_offset)
      assert.same({}, server:errors())
    end)

    it("reports a failure that they are not there to hear", function()
      local server, cluster =
        start "producer = kafka.client(options { delivery_timeout_ms = 2500 }):producer()"
      cluster:stop_broker(1)
      abort(server, "/send", 1)
      server:await_log "1 record for t could not be delivered"
    end)
  end)

  for _, outage in ipairs { "stalled", "down" } do
    it(
      ("answers, in bounded memory and with a quiet log, while Kafka is %s"):format(outage),
      function()
        local server, cluster = fixture.start {
          init = [[
          producer = kafka.client(options { buffer_memory = 4000000 }):producer()
          state.refused, state.value = 0, ("x"):rep(1000)
        ]],
          server = [[
          location = /log {
            return 200;
            log_by_lua_block {
              if not producer:send("t", nil, state.value) then state.refused = state.refused + 1 end
            }
          }
          location = /wait { content_by_lua_block { producer:send_sync("t", nil, state.value) } }
        ]],
        }
        server:run "assert(producer:send_sync('t', nil, 'connected'))"
        if outage == "down" then
          cluster:stop_broker(1)
        else
          producing.hold(cluster, "*")
        end
        local waiting, worker = server:begin "/wait", server:workers()[1]
        local load = wrk.start(server.url .. "/log")
        fixture.await(server, "state.refused > 10000")
        local before = tonumber(fixture.status(worker, "VmRSS"))
        fixture.await(server, "state.refused > " .. server:run "return state.refused + 40000")
        local figures, grown = load:stop(), tonumber(fixture.status(worker, "VmRSS")) - before

        assert.equal(0, figures.refused)
        assert.is_false((waiting:ended()))
        assert.is_true(grown < 4096, grown .. " kB")
        local _, lines = server:log():gsub("kafmoon: ", "")
        assert.is_true(lines < 30 and (lines > 0 or outage == "stalled"), server:log())
      end
    )
  end
end)
