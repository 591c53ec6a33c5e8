-- One worker through millions of requests, each of which sends in one of several ways, and then
-- through a stalled and a dead broker. It fails if the worker's memory grows or a record is lost.
local brokers = require "tools.bench.clients.brokers"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local free_port = require "spec.support.free_port"
local nginx = require "spec.support.nginx"
local shape = require "tools.bench.clients.shape"
local socket = require "socket"
local wrk = require "spec.support.wrk"

local REQUESTS, STEPS = assert(tonumber(arg[1])), 10
-- The JIT goes on adding traces for a while. Even two bytes a request would come to more.
local MOST_GROWTH_MB = 4
local LATENCY_SECONDS = 3

local HTTP = [[
  keepalive_requests 1000000000;
  init_by_lua_block { package.loaded.handlers = dofile(%q)(%q, 100) }
]]
local LOCATIONS = [[
  location = /plain { content_by_lua_block { ngx.say "ok" } }
  location = /log { return 200; log_by_lua_block { require("handlers").send() } }
  location = /mixed {
    content_by_lua_block {
      if math.random(6) == 1 then require("handlers").send_sync() ngx.ctx.sent = true end
      ngx.say "ok"
    }
    log_by_lua_block {
      local ways = { "send", "headers", "on_delivery", "shared", "new_client" }
      if not ngx.ctx.sent then require("handlers")[ ways[math.random(#ways)] ]() end
    }
  }
]]

---@param address string
---@return table server
local function start(address)
  local handlers = files.root .. "/tools/bench/nginx/handlers.lua"
  return nginx.start { http = HTTP:format(handlers, address), server = LOCATIONS }
end

---@param server table
---@return integer requests
---@return integer accepted
local function counts(server)
  return server:run [[return require("handlers").counts()]]
end

---@param server table
---@return number megabytes
local function resident(server)
  local status = files.read(("/proc/%d/status"):format(server:workers()[1]))
  return tonumber(status:match "VmRSS:%s*(%d+)") / 1024
end

---Loads the path in steps, and returns the most that memory grew after the first three.
---@param server table
---@param path string
---@return number megabytes
local function soak(server, path)
  local load, sizes = wrk.start(server.url .. path, { seconds = 3600 }), {}
  for step = 1, STEPS do
    eventually(function()
      return counts(server) >= REQUESTS * step / STEPS, server:log():sub(-2000)
    end, 600)
    sizes[step] = ("%.1f"):format(resident(server))
  end
  assert(load:stop().refused == 0, server:log():sub(-2000))
  print(("  MB after each tenth of %d requests: %s"):format(REQUESTS, table.concat(sizes, " ")))
  return math.max(unpack(sizes, 4)) - math.max(unpack(sizes, 1, 3))
end

---The latency of one client that does not use Kafka, beside one that does.
---@param server table
local function show_latency(server)
  local sending = wrk.start(server.url .. "/log", { connections = 1 })
  local plain = wrk.start(server.url .. "/plain", { connections = 1 })
  socket.sleep(LATENCY_SECONDS)
  local figures = plain:stop()
  sending:stop()
  print(("  other requests: p50 %d µs, p99 %d µs"):format(figures.p50_us, figures.p99_us))
end

---@param title string
---@param address string
---@param path string
---@param check fun(server: table)
local function run(title, address, path, check)
  print(title)
  local server = start(address)
  local grown = soak(server, path)
  show_latency(server)
  check(server)
  print(("  lines in the error log: %d"):format(select(2, server:log():gsub("kafmoon: ", ""))))
  server:stop()
  assert(grown <= MOST_GROWTH_MB, ("memory grew by %.1f MB"):format(grown))
end

---@param server table
local function has_refused(server)
  local requests, accepted = counts(server)
  assert(accepted < requests, "the buffer never filled; give more REQUESTS")
end

local states = {}

function states.up()
  local sink = brokers.sink(shape.complete { mode = "produce" })
  run("Kafka up", sink.arguments.address, "/mixed", function(server)
    eventually(function()
      local requests, accepted = counts(server)
      return requests == accepted and accepted == sink.counts().produced, "records are missing"
    end)
    assert(#server:errors() == 0, server:log())
  end)
  sink.close()
end

function states.stalled()
  -- The kernel accepts its connections, and nobody reads them.
  local listener = assert(socket.bind("127.0.0.1", 0))
  run("Kafka stalled", "127.0.0.1:" .. select(2, listener:getsockname()), "/log", has_refused)
  listener:close()
end

function states.down()
  run("Kafka down", "127.0.0.1:" .. free_port(), "/log", has_refused)
end

for i = 2, #arg do
  assert(states[arg[i]], "KAFKA takes up, stalled and down")()
end
