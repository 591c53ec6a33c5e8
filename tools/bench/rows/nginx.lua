-- One nginx worker under wrk, beside the same worker with the call to kafmoon left out.
local brokers = require "tools.bench.clients.brokers"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local nginx = require "spec.support.nginx"
local program = require "tools.bench.program"
local shape = require "tools.bench.clients.shape"
local system = require "system"
local wrk = require "spec.support.wrk"

local BASELINE, WARM_UP_SECONDS = "no Kafka", 0.3

local HTTP = [[
  keepalive_requests 1000000000;
  init_by_lua_block { package.loaded.handlers = dofile(%q)(%q, %d) }
]]
local LOCATIONS = {
  log = [[location = /%s {
    content_by_lua_block { ngx.say "ok" }
    log_by_lua_block { require("handlers").%s() }
  }]],
  content = [[location = /%s {
    content_by_lua_block { require("handlers").%s() ngx.say "ok" }
  }]],
}

---@param pid integer
---@return number seconds
local function cpu_time(pid)
  return tonumber(files.read(("/proc/%d/schedstat"):format(pid)):match "%d+") / 1e9
end

---@param row table
---@return bench.Session
local function open(row)
  local sink = brokers.sink(shape.complete { mode = "produce" })
  local handlers = files.root .. "/tools/bench/nginx/handlers.lua"
  local location = LOCATIONS[row.phase]
  local server = nginx.start {
    prefix = { "taskset", "-c", program.CLIENT_CPU },
    http = HTTP:format(handlers, sink.arguments.address, row.value_bytes or 100),
    server = location:format("with", row.handler) .. location:format("sans", "nothing"),
  }
  local worker, handled = server:workers()[1], 0

  -- Returns how many requests the worker has handled since the last call.
  local function confirm(with_kafka, produced_before)
    local requests = eventually(function()
      local requests, accepted = server:run [[return require("handlers").counts()]]
      local produced, wanted = sink.counts().produced, with_kafka and requests - handled or 0
      local agree = produced == accepted and produced - produced_before == wanted
      return agree and requests,
        ("the sink has %d of %d"):format(produced - produced_before, wanted)
    end)
    requests, handled = requests - handled, requests
    return requests
  end

  local function sample(contender, seconds)
    local with_kafka, produced, cpu =
      contender ~= BASELINE, sink.counts().produced, cpu_time(worker)
    local settings = { prefix = { "taskset", "-c", program.SERVER_CPU } }
    local load = wrk.start(server.url .. (with_kafka and "/with" or "/sans"), settings)
    eventually(function()
      return cpu_time(worker) > cpu + 0.005, "wrk has not begun"
    end)
    system.sleep(seconds)
    local figures = load:stop()
    cpu = cpu_time(worker) - cpu
    assert(figures.refused + figures.broken == 0, server:log():sub(-2000))
    assert(confirm(with_kafka, produced) >= figures.requests, "wrk counted more than nginx")
    return {
      records = figures.requests,
      wall_s = figures.seconds,
      cpu_s = cpu,
      rss_kb = program.peak_memory(worker),
      p50_us = figures.p50_us,
      p99_us = figures.p99_us,
    }
  end

  for _, contender in ipairs(row.contenders) do
    sample(contender, WARM_UP_SECONDS)
  end
  return {
    sample = sample,
    close = function()
      server:quit()
      sink.close()
    end,
  }
end

local rows = {}

---@param name string
---@param title string
---@param row table `handler`, and any of `phase`, `value_bytes` and `target`
local function add(name, title, row)
  row.name, row.title, row.open, row.phase = "nginx-" .. name, title, open, row.phase or "log"
  row.group, row.metric, row.unit = "In nginx", "rate", "requests/s"
  row.contenders, row.baseline, row.headline = { "kafmoon", BASELINE }, BASELINE, row.target ~= nil
  table.insert(rows, row)
end

add("log", "One record from the log phase", { handler = "send", target = 0.93 })
add("wait", "The handler waits for the acknowledgement", {
  handler = "send_sync",
  phase = "content",
  target = 0.6,
})
add("log-10k", "Log phase, 10 KB", { handler = "send", value_bytes = 10000 })
add("log-headers", "Log phase, three headers", { handler = "headers" })
add("log-on-delivery", "Log phase, on_delivery", { handler = "on_delivery" })
add("log-shared", "Log phase, shared_producer for each request", { handler = "shared" })
add("log-new-client", "Log phase, a new client for each request", { handler = "new_client" })
add("wait-10k", "The handler waits, 10 KB", {
  handler = "send_sync",
  phase = "content",
  value_bytes = 10000,
})

return rows
