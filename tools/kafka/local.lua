-- A cluster to work against by hand: `local.lua up [BROKERS]` and `local.lua down`.
local dir = require "pl.dir"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local path = require "pl.path"
local process = require "spec.support.process"
local real = require "spec.support.kafka"
local socket = require "socket"
local utils = require "pl.utils"

local FIRST_PORT = 9092
local HOME = (os.getenv "XDG_CACHE_HOME" or os.getenv "HOME" .. "/.cache") .. "/kafmoon/cluster"

---A pid file may be older than the last reboot, so each process has to name our folder.
---@return string[] pids
local function running()
  local pids = {}
  for _, node in ipairs(path.isdir(HOME) and dir.getdirectories(HOME) or {}) do
    local pid = path.exists(node .. "/pid") and files.read(node .. "/pid")
    local command = pid and utils.readfile("/proc/" .. pid .. "/cmdline")
    if command and command:find(node, 1, true) then table.insert(pids, pid) end
  end
  return pids
end

local function down()
  process.run { "sh", "-c", 'kill -s KILL "$@"', "sh", unpack(running()) }
  eventually(function()
    return #running() == 0
  end)
  process.output { "rm", "-rf", HOME }
end

---@param count number?
local function up(count)
  if not count or count % 1 ~= 0 or count < 1 or count > 9 then
    utils.quit(2, "NODES must be a whole number from 1 to 9")
  end
  if #running() > 0 then utils.quit(1, "Kafka is running already; `make kafka-down` stops it") end
  local ports = {}
  for id = 1, count do
    ports[id] = FIRST_PORT + id - 1
    local probe, problem = socket.bind("127.0.0.1", ports[id])
    if not probe then utils.quit(1, "cannot listen on 127.0.0.1:%d: %s", ports[id], problem) end
    probe:close()
  end
  down()
  local started, cluster =
    pcall(real.start, { nodes = count, ports = ports, directory = HOME, detached = true })
  if not started then
    down()
    utils.quit(1, "%s", cluster)
  end
  print(
    ("Kafka is ready on %s; its data and logs are in %s"):format(cluster.bootstrap_servers, HOME)
  )
end

if arg[1] == "up" then
  up(tonumber(arg[2] or 1))
else
  down()
end
