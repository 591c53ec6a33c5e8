-- An nginx beside a mock cluster with the topic "t". Its Lua has the globals `kafka`, `state` (a
-- table that lasts as long as the worker) and `options(more)`, for a client of that cluster.
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local List = require "pl.List"
local nginx = require "spec.support.nginx"
local process = require "spec.support.process"
local producing = require "spec.support.producing"
local tablex = require "pl.tablex"

local INIT = [[
  keepalive_requests 1000000000;
  init_by_lua_block {
    kafka, state = require "kafmoon", {}
    function options(more)
      more = more or {}
      more.bootstrap_servers = more.bootstrap_servers or "127.0.0.1:9092"
      return more
    end
    %s
  }
]]

local fixture = {}

-- Takes the settings of nginx.start, and `init`: more Lua for init_by_lua.
function fixture.nginx(settings)
  settings = tablex.copy(settings)
  settings.http = INIT:format(settings.init or "") .. (settings.http or "")
  return nginx.start(settings)
end

-- Returns the server and the cluster.
function fixture.start(settings)
  local cluster = producing.cluster()
  local more = { bootstrap_servers = cluster.bootstrap_servers }
  return fixture.nginx(tablex.update(more, settings or {})), cluster
end

function fixture.clean_up()
  nginx.stop_all()
  producing.clean_up()
end

-- The topic's values, sorted, once it has that many.
function fixture.await_values(cluster, count)
  eventually(function()
    local written = cluster:partition("t", 0).end_offset
    return written >= count, ("%d of %d records"):format(written, count)
  end)
  return List(producing.values(cluster)):sort()
end

-- Waits until a Lua expression is true in the worker, and returns its value.
function fixture.await(server, expression)
  return eventually(function()
    return server:run(("return %s or false"):format(expression)), expression .. "\n" .. server:log()
  end)
end

function fixture.descriptors(pid)
  return select(2, process.output({ "ls", ("/proc/%d/fd"):format(pid) }):gsub("\n", ""))
end

-- A line of /proc/PID/status, such as VmRSS (in kilobytes).
function fixture.status(pid, name)
  return files.read(("/proc/%d/status"):format(pid)):match(name .. ":%s*(%w+)")
end

-- Kilobytes that the worker's Lua holds.
function fixture.heap(server)
  return server:run [[
    for _ = 1, 4 do
      collectgarbage()
      kafka.sleep(0) -- what finalizers have noted is tidied on the next turn
    end
    return collectgarbage "count"
  ]]
end

-- How many different values a field has among the requests that the cluster has seen.
function fixture.distinct(cluster, api, field)
  local seen = {}
  for _, request in ipairs(cluster:requests(api)) do
    seen[request[field]] = true
  end
  return tablex.size(seen)
end

return fixture
