local fixture = require "spec.nginx.fixture"
local process = require "spec.support.process"
local producing = require "spec.support.producing"

describe("in nginx's phases", function()
  after_each(fixture.clean_up)

  it("a waiting call yields wherever nginx can", function()
    local server, cluster = fixture.start {
      init = [[
        local producer = kafka.client(options()):producer()
        function write(value) return assert(producer:send_sync("t", nil, value)).offset end
      ]],
      server = [[location = /all {
        rewrite_by_lua_block { ngx.ctx.offsets = { write "rewrite" } }
        access_by_lua_block { table.insert(ngx.ctx.offsets, write "access") }
        content_by_lua_block {
          local offsets = ngx.ctx.offsets
          table.insert(offsets, write "content")
          table.insert(offsets, (select(2, ngx.thread.wait(ngx.thread.spawn(write, "thread")))))
          table.insert(offsets, coroutine.wrap(write) "coroutine")
          table.insert(offsets, kafka.spawn(write, "task"):wait())
          ngx.timer.at(0, function() state.from_timer = write "timer" end)
          ngx.print(table.concat(offsets, " "))
        }
      }]],
    }
    assert.equal("0 1 2 3 4 5", server:request("/all").body)
    assert.equal(6, fixture.await(server, "state.from_timer"))
    assert.same(
      { "rewrite", "access", "content", "thread", "coroutine", "task", "timer" },
      producing.values(cluster)
    )
    assert.same({}, server:errors())
  end)

  -- Each of them is the first to use kafmoon in its worker.
  local CANNOT_YIELD = {
    init_worker = { http = "init_worker_by_lua_block { use() }" },
    set = { location = "set_by_lua_block $unused { use() }" },
    header_filter = { location = "header_filter_by_lua_block { use() }" },
    body_filter = { location = "body_filter_by_lua_block { if ngx.arg[2] then use() end }" },
    log = { location = "log_by_lua_block { use() }" },
    balancer = {
      http = "upstream none { server 127.0.0.1:8080; balancer_by_lua_block { use() } }",
      location = "rewrite ^ /plain break; proxy_pass http://none;",
    },
  }

  for phase, where in pairs(CANNOT_YIELD) do
    it(("%s can send, and is told what to do in place of waiting"):format(phase), function()
      local content = phase == "balancer" and "" or "content_by_lua_block { ngx.say 'ok' }"
      local server, cluster = fixture.start {
        init = [[
          local client = kafka.client(options())
          local producer = client:producer()
          function use()
            assert(producer:send("t", nil, "sent"))
            assert(client:send("Metadata", { topics = {} }, function(response)
              state.brokers = #response.brokers
            end))
            kafka.spawn(producer.send_sync, producer, "t", nil, "spawned")
            state.refusals = {
              tostring(select(2, producer:send_sync("t", nil, "refused"))),
              tostring(select(2, producer:flush())),
              tostring(select(2, client:request "Metadata")),
              tostring(select(2, kafka.sleep(1))),
            }
          end
        ]],
        http = where.http,
        server = ("location = /plain { return 200; } location = /use { %s %s }"):format(
          where.location or "",
          content
        ),
      }
      assert.equal(200, server:request("/use").status)
      assert.same({ "sent", "spawned" }, fixture.await_values(cluster, 2))
      assert.equal(1, fixture.await(server, "state.brokers"))
      local refusals = server:run "return state.refusals"
      for i = 1, 4 do
        assert.matches("^CANNOT_WAIT.* " .. phase .. " phase; use producer:send", refusals[i])
      end
      assert.same({}, server:errors())
    end)
  end

  it("a full buffer gives BUFFER_FULL in the log phase, and holds a handler back", function()
    local server, cluster = fixture.start {
      init = [[
        local client = kafka.client(options { buffer_memory = 65536, max_queued_requests = 4 })
        producer = client:producer()
        function fill()
          local ok, err
          state.accepted = -1
          repeat
            ok, err = producer:send("t", nil, ("x"):rep(1000))
            state.accepted = state.accepted + 1
          until not ok
          state.record = err.name
          repeat
            ok, err = client:send("Metadata", { topics = {} }, function() end)
          until not ok
          state.request = err.name
        end
      ]],
      server = [[
        location = /fill { return 200; log_by_lua_block { fill() } }
        location = /wait {
          content_by_lua_block {
            state.waiting = true
            ngx.print(assert(producer:send("t", nil, ("y"):rep(30000))))
          }
        }
      ]],
    }
    local release = producing.hold(cluster, "Produce")
    server:request "/fill"
    assert.equal("BUFFER_FULL", fixture.await(server, "state.record"))
    assert.equal("BUFFER_FULL", fixture.await(server, "state.request"))
    local waiting = server:begin "/wait"
    fixture.await(server, "state.waiting")
    assert.is_false((waiting:ended()))
    release()
    assert.equal("true", waiting:response().body)
    local count = server:run "return state.accepted + 1"
    assert.equal(count, #fixture.await_values(cluster, count))
  end)

  it("a module that waits while it loads gets an error, and can send", function()
    local server, cluster = fixture.start()
    local module = process.temporary_file [[
      local client = kafka.client(options())
      assert(client:producer():send("t", nil, "loading"))
      return tostring(select(2, client:request "Metadata"))
    ]]
    local source = "package.preload.module = loadfile(...) return (require 'module')"
    assert.matches("^CANNOT_WAIT.* inside require", server:run(source, module))
    assert.same({ "loading" }, fixture.await_values(cluster, 1))
    assert.same({}, server:errors())
  end)

  it("a callback that waits holds up neither requests nor other callbacks", function()
    local server = fixture.start()
    server:run [[
      local port = tonumber(ngx.var.server_port)
      state.gate = require("ngx.semaphore").new()
      state.producer = kafka.client(options()):producer()
      state.producer:send("t", nil, "slow", { on_delivery = function()
        kafka.sleep(0.001)
        state.entered = assert(ngx.socket.tcp():connect("127.0.0.1", port))
        state.gate:wait(60)
        state.left = assert(state.producer:send_sync("t", nil, "from the callback")).offset
      end })
      state.producer:send("t", nil, "next", { on_delivery = function() state.next = true end })
    ]]
    fixture.await(server, "state.entered and state.next")
    assert.equal(2, server:run "return state.producer:send_sync('t', nil, 'meanwhile').offset")
    server:run "state.gate:post()"
    assert.equal(3, fixture.await(server, "state.left"))
  end)

  local HOGS = {
    ["a task that hardly waits"] = "repeat work() kafka.sleep(0) until state.stop",
    ["tasks that wake each other"] = "repeat kafka.spawn(work):wait() until state.stop",
    ["a loop of sends"] = "repeat work() producer:send('t', nil, 'v') until state.stop",
    ["a loop over a backlog"] = [[
      for _ = 1, 20000 do producer:send("t", nil, "v") end
      assert(producer:flush())
      local consumer = client:consumer()
      consumer:subscribe { "t" }
      for _ in consumer:records() do
        work()
        if state.stop then break end
      end
    ]],
  }

  for name, loop in pairs(HOGS) do
    it(name .. " leaves nginx time for requests", function()
      local server = fixture.start()
      server:run(([[
        local client = kafka.client(options())
        local producer = client:producer()
        local function work()
          local done = kafka.now() + 0.02
          repeat until kafka.now() > done
          state.turns = state.turns + 1
        end
        state.turns = 0
        state.task = kafka.spawn(function() %s return "stopped" end)
      ]]):format(loop))
      fixture.await(server, "state.turns > 3")
      assert.equal("stopped", server:run "state.stop = true return state.task:wait()")
    end)
  end
end)
