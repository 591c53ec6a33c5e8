local eventually = require "spec.support.eventually"
local fixture = require "spec.nginx.fixture"
local producing = require "spec.support.producing"

-- Nothing that is sent leaves by itself, and a worker that sat out its time would fail the spec.
local PATIENT = [[
  local given = { linger_ms = 100000, exit_timeout_ms = 100000 }
  producer = kafka.client(options(given)):producer()
]]

describe("when a worker ends", function()
  after_each(fixture.clean_up)

  local function send_three(server)
    server:run "for i = 1, 3 do assert(producer:send('t', nil, tostring(i))) end"
  end

  it("a reload delivers what is buffered, and the new worker takes over", function()
    local server, cluster = fixture.start { init = PATIENT }
    send_three(server)
    server:reload()
    server:await_old_workers()
    assert.same({ "1", "2", "3" }, producing.values(cluster))
    assert.equal(3, server:run "return assert(producer:send_sync('t', nil, '4')).offset")
    assert.same({}, server:errors())
  end)

  for _, signal in ipairs { "QUIT", "TERM" } do
    it(signal .. " delivers what is buffered, and runs its callbacks", function()
      local server, cluster = fixture.start {
        init = PATIENT,
        server = [[location = /send {
          return 200;
          log_by_lua_block {
            producer:send("t", nil, "v", { on_delivery = function(record)
              ngx.log(ngx.NOTICE, "delivered at ", record.offset)
            end })
          }
        }]],
      }
      server:run "assert(producer:send_sync('t', nil, 'connected'))"
      server:request "/send"
      server:quit(signal)
      assert.same({ "connected", "v" }, producing.values(cluster))
      assert.matches("delivered at 1", server:log())
      assert.same({}, server:errors())
    end)

    it("exit_worker_by_lua can wait for Kafka after " .. signal, function()
      local server, cluster = fixture.start {
        init = PATIENT,
        http = [[exit_worker_by_lua_block {
          ngx.log(ngx.NOTICE, "written at ", assert(producer:send_sync("t", nil, "bye")).offset)
          assert(producer:send("t", nil, "unflushed"))
        }]],
      }
      server:quit(signal)
      assert.matches("written at 0", server:log())
      assert.same({ "bye", "unflushed" }, producing.values(cluster))
      assert.same({}, server:errors())
    end)

    it(signal .. " with Kafka down says how many records were left", function()
      local timeout = signal == "QUIT" and 200 or 100000
      local server, cluster = fixture.start {
        init = ("producer = kafka.client(options { exit_timeout_ms = %d }):producer()"):format(
          timeout
        ),
      }
      cluster:stop_broker(1)
      send_three(server)
      server:quit(signal)
      assert.matches("%[error%][^\n]*exiting with 3 records not acknowledged", server:log())
      assert.matches("exited with code 0", server:log())
    end)
  end

  it("requests that outlast the pump can still send and wait", function()
    local server, cluster = fixture.start {
      init = PATIENT,
      server = [[location = /slow {
        content_by_lua_block {
          state.begun = assert(producer:send_sync("t", nil, "early"))
          repeat ngx.sleep(0.01) until ngx.worker.exiting() and ngx.timer.running_count() == 0
          ngx.print(assert(producer:send_sync("t", nil, "late")).offset)
          repeat ngx.sleep(0.01) until ngx.timer.running_count() == 0
        }
        log_by_lua_block {
          assert(producer:send("t", nil, "logged"))
          kafka.spawn(function()
            assert(kafka.client(options()):request "Metadata")
            assert(producer:send_sync("t", nil, "spawned"))
          end)
        }
      }]],
    }
    local request = server:begin "/slow"
    fixture.await(server, "state.begun ~= nil")
    server:quit()
    assert.equal("1", request:response().body)
    assert.same({ "early", "late", "logged", "spawned" }, producing.values(cluster))
    assert.same({}, server:errors())
  end)

  it("a request that keeps sending for longer than exit_timeout_ms loses nothing", function()
    local server, cluster = fixture.start {
      init = "producer = kafka.client(options { exit_timeout_ms = 1500 }):producer()",
      server = [[location = /stream {
        content_by_lua_block {
          state.begun = assert(kafka.sleep(0))
          repeat ngx.sleep(0.01) until ngx.worker.exiting()
          for _ = 1, 200 do
            assert(producer:send("t", nil, "v"))
            ngx.sleep(0.01)
          end
        }
      }]],
    }
    cluster:intercept("Produce", function(_, context)
      context:delay(0.03) -- so that some record is always on its way
    end)
    local request = server:begin "/stream"
    fixture.await(server, "state.begun")
    server:quit()
    assert.equal(200, request:response().status)
    assert.equal(200, cluster:partition("t", 0).end_offset)
    assert.same({}, server:errors())
  end)

  it("a premature timer can send and wait", function()
    local server, cluster = fixture.start { init = PATIENT }
    server:run [[
      ngx.timer.at(3600, function(premature)
        assert(premature and kafka.sleep(0.01) and producer:send_sync("t", nil, "premature"))
      end)
    ]]
    server:quit()
    assert.same({ "premature" }, producing.values(cluster))
    assert.same({}, server:errors())
  end)

  it("an endless task is cancelled, and can tidy up", function()
    local server, cluster = fixture.start { init = PATIENT }
    server:run [[
      kafka.spawn(function()
        local _, err = pcall(kafka.sleep, 3600)
        assert(producer:send_sync("t", nil, err.name))
        kafka.sleep(3600)
      end)
    ]]
    server:quit()
    assert.same({ "CANCELLED" }, producing.values(cluster))
    assert.same({}, server:errors())
  end)

  it("worker_shutdown_timeout ends a handler that waits, and records still leave", function()
    local server, cluster = fixture.start {
      init = PATIENT,
      main = "worker_shutdown_timeout 100ms;",
      http = "lua_check_client_abort on;",
      server = [[location = /wait {
        content_by_lua_block { state.begun = producer:send("t", nil, "v") kafka.sleep(3600) }
      }]],
    }
    local request = server:begin "/wait"
    fixture.await(server, "state.begun")
    server:quit()
    assert.is_nil(request:response().status)
    assert.same({ "v" }, producing.values(cluster))
  end)

  it("on_error hears of what is given up, and sending it again cannot keep the worker", function()
    local server, cluster = fixture.start {
      init = [[
        local given = options { exit_timeout_ms = 100 }
        function given.on_error(records, err)
          ngx.log(ngx.NOTICE, #records, " given up: ", err.name)
          for _, record in ipairs(records) do producer:send("t", nil, record.value) end
        end
        producer = kafka.client(given):producer()
      ]],
    }
    cluster:stop_broker(1)
    send_three(server)
    server:quit()
    assert.matches("3 given up: TIMED_OUT", server:log())
  end)

  it("with every timer taken, it still delivers", function()
    local server, cluster = fixture.start { init = PATIENT, http = "lua_max_running_timers 1;" }
    server:run [[
      ngx.timer.at(0, function()
        repeat ngx.sleep(0.01) until ngx.worker.exiting()
      end)
    ]]
    eventually(function()
      return server:run "return ngx.timer.running_count()" == 1
    end)
    send_three(server)
    server:quit()
    assert.same({ "1", "2", "3" }, producing.values(cluster))
  end)
end)
