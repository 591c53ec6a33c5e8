local eventually = require "spec.support.eventually"
local fixture = require "spec.nginx.fixture"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"
local wrk = require "spec.support.wrk"

-- Each record is "PID NUMBER". A worker numbers only those that were accepted, and logs its count.
local SETTINGS = {
  workers = 2,
  init = [[
    local producer = kafka.client(options()):producer()
    state.logged, state.waited = 0, 0
    function log()
      local value = ("log%d %d"):format(ngx.worker.pid(), state.logged + 1)
      assert(producer:send(TOPIC, value, value))
      state.logged = state.logged + 1
      ngx.shared.totals:incr("accepted", 1, 0)
    end
    function wait()
      state.waited = state.waited + 1
      local value = ("wait%d %d"):format(ngx.worker.pid(), state.waited)
      assert(producer:send_sync(TOPIC, nil, value))
      ngx.shared.totals:incr("acknowledged", 1, 0)
    end
  ]],
  http = [[
    lua_shared_dict totals 1m;
    exit_worker_by_lua_block {
      local line, pid = "accepted log%d %d, accepted wait%d %d,", ngx.worker.pid()
      ngx.log(ngx.NOTICE, line:format(pid, state.logged, pid, state.waited))
    }
  ]],
  server = [[
    location = /log { content_by_lua_block { ngx.sleep(0.002) } log_by_lua_block { log() } }
    location = /wait { content_by_lua_block { wait() } }
  ]],
}

describe("two nginx workers under wrk", function()
  after_each(fixture.clean_up)

  it("write each accepted record once, through five reloads and a broker's restart", function()
    local cluster = real.shared_three()
    finally(function()
      cluster:heal()
    end)
    local topic = cluster:topic { partitions = 6 }
    SETTINGS.init = ("local TOPIC = %q %s"):format(topic, SETTINGS.init)
    SETTINGS.bootstrap_servers = cluster.bootstrap_servers
    local server = fixture.nginx(SETTINGS)
    local loads = {
      wrk.start(server.url .. "/log", { connections = 16, seconds = 600 }),
      wrk.start(server.url .. "/wait", { connections = 16, seconds = 600 }),
    }

    local function await_more(total, count)
      local source = "return ngx.shared.totals:get(...) or 0"
      local wanted = server:run(source, total) + count
      eventually(function()
        return server:run(source, total) >= wanted, server:log()
      end, 60)
    end

    local function reload_under_load()
      await_more("accepted", 2000)
      await_more("acknowledged", 50)
      server:reload()
    end

    reload_under_load()
    reload_under_load()
    cluster:stop(1)
    reload_under_load()
    reload_under_load()
    cluster:start(1)
    reload_under_load()
    await_more("acknowledged", 50)
    for _, load in ipairs(loads) do
      assert.equal(0, load:stop().refused)
    end
    server:quit()

    local unseen, workers, total = {}, 0, 0
    for source, count in server:log():gmatch "accepted (%w+) (%d+)," do
      workers, total = workers + 0.5, total + tonumber(count)
      for number = 1, tonumber(count) do
        unseen[source .. " " .. number] = true
      end
    end
    assert.equal(12, workers)
    local values = read_back(cluster, topic)
    for _, value in ipairs(values) do
      if not unseen[value] then error("written twice, or never accepted: " .. value) end
      unseen[value] = nil
    end
    assert.equal(total, #values, server:log())
    assert.same({}, server:errors())
  end)
end)
