-- A local Apache Kafka cluster in KRaft mode, on loopback.
--
-- Several brokers get a controller of their own, so that any of them may die. Besides PLAINTEXT,
-- each broker has an INTERNAL listener for its peers and for this module.
local cjson = require "cjson"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local free_port = require "spec.support.free_port"
local java = require "spec.support.java"
local List = require "pl.List"
local process = require "spec.support.process"
local properties = require "spec.support.kafka.properties"
local tablex = require "pl.tablex"

local CONTROLLER_ID = 100
local PATIENCE = 180
local VERSION = os.getenv "KAFKA_VERSION"

local Cluster = {}
Cluster.__index = Cluster

local function add_node(cluster, id, roles)
  local node = { id = id, roles = roles, ports = {}, directory = cluster.directory .. "/" .. id }
  for name in pairs(cluster.listeners) do
    if roles:find(name == "CONTROLLER" and "controller" or "broker") then
      node.ports[name] = free_port()
    end
  end
  node.configuration = node.directory .. "/server.properties"
  node.log = node.directory .. "/server.log"
  process.output { "mkdir", "-p", node.directory .. "/data" }
  table.insert(cluster.processes, node)
  return node
end

local function format(cluster)
  local arguments = List { "format", "-t", cluster.id, "-c", cluster.controller.configuration }
  arguments:extend(cluster.settings.format_arguments or {})
  local tool = { class = "kafka.tools.StorageTool", arguments = arguments, version = VERSION }
  process.output(java.command(tool), { timeout = PATIENCE })
  -- This is all that a plain broker needs from the tool, and it saves starting a JVM for each.
  for _, node in ipairs(cluster.nodes) do
    if node ~= cluster.controller then
      local identity = ("version=1\ncluster.id=%s\nnode.id=%d\n"):format(cluster.id, node.id)
      files.write(node.directory .. "/data/meta.properties", identity)
    end
  end
end

local function is_up(node)
  return node.child ~= nil and node.child:running()
end

local function spawn(cluster, node)
  if is_up(node) then return end
  local settings = cluster.settings
  local flags = List {
    settings.full_jit and "-Xmx1g" or "-Xmn64m",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
  }
  local argv = java.command {
    class = "kafka.Kafka",
    version = VERSION,
    arguments = { node.configuration },
    flags = flags:extend(settings.java_flags or {}),
    full_jit = settings.full_jit,
  }
  node.child = process.spawn(argv, { log = node.log, detached = settings.detached })
  node.paused = false
  files.write(node.directory .. "/pid", node.child.pid)
end

-- The cluster as one broker sees it, in the words of a client that is not ours.
local function view_from(node)
  local argv = { "kcat", "-L", "-J", "-m", "2", "-b", "127.0.0.1:" .. node.ports.INTERNAL }
  local result = process.run(argv)
  return result.status == 0 and cjson.decode(result.stdout) or { brokers = {}, topics = {} }
end

local function responsive_nodes(cluster)
  return tablex.filter(cluster.nodes, function(node)
    return is_up(node) and not node.paused
  end)
end

local function await_start(cluster, nodes)
  for _, node in ipairs(nodes) do
    eventually(function()
      for _, needed in ipairs { cluster.controller, node } do
        if not is_up(needed) then
          error(("Kafka node %d ended:\n%s"):format(needed.id, needed.child:stdout():sub(-4000)), 0)
        end
      end
      local log = node.child:stdout()
      return log:find("Kafka Server started", 1, true), log:sub(-4000)
    end, PATIENCE)
  end
  local responsive = responsive_nodes(cluster)
  for _, node in ipairs(responsive) do
    eventually(function()
      return #view_from(node).brokers >= #responsive, "a broker is missing from the metadata"
    end, PATIENCE)
  end
end

-- Settings, all optional:
--   nodes             how many brokers; their ids count from 1
--   properties        for every process; `node_properties[id]` for one
--   listeners         more listeners, as { NAME = "SASL_SSL" }
--   format_arguments  for the storage tool, such as { "--add-scram", "..." }
--   ports             the PLAINTEXT port of each broker
--   advertised_ports  what each broker advertises for PLAINTEXT, when a proxy sits in front
--   advertised_host   in place of 127.0.0.1
--   java_flags        for the JVM; `full_jit` gives up a quick start for speed
--   directory         for data and logs; `detached` leaves the cluster running after this process
function Cluster.launch(settings)
  settings = settings or {}
  local plain = { PLAINTEXT = "PLAINTEXT", INTERNAL = "PLAINTEXT", CONTROLLER = "PLAINTEXT" }
  local cluster = setmetatable({
    id = "kafmoon-local-clusterA",
    settings = settings,
    host = settings.advertised_host or "127.0.0.1",
    directory = settings.directory or process.temporary_directory(),
    listeners = tablex.update(plain, settings.listeners or {}),
    nodes = {},
    processes = {},
    topic_count = 0,
  }, Cluster)

  local count, addresses = settings.nodes or 1, {}
  cluster.controller = count > 1 and add_node(cluster, CONTROLLER_ID, "controller")
  for id = 1, count do
    local node = add_node(cluster, id, count > 1 and "broker" or "broker,controller")
    node.port = (settings.ports or {})[id] or node.ports.PLAINTEXT
    node.ports.PLAINTEXT = node.port
    node.advertised_port = (settings.advertised_ports or {})[id] or node.port
    cluster.nodes[id], addresses[id] = node, cluster.host .. ":" .. node.advertised_port
  end
  cluster.controller = cluster.controller or cluster.nodes[1]
  cluster.bootstrap_servers = table.concat(addresses, ",")

  for _, node in ipairs(cluster.processes) do
    files.write(node.configuration, properties(cluster, node))
  end
  format(cluster)
  for _, node in ipairs(cluster.processes) do
    spawn(cluster, node)
  end
  await_start(cluster, cluster.nodes)
  return cluster
end

local function finish(node, signal)
  node.child:signal(signal)
  node.child:signal "CONT"
  node.child:wait(PATIENCE)
end

function Cluster:kill(id)
  finish(self.nodes[id], "KILL")
end

-- A controlled shutdown, which hands over the broker's partitions first.
function Cluster:stop(id)
  finish(self.nodes[id], "TERM")
end

-- Returns once the broker serves clients again; `heal` also waits for it to catch up.
function Cluster:start(id)
  spawn(self, self.nodes[id])
  await_start(self, { self.nodes[id] })
end

function Cluster:pause(id)
  self.nodes[id].child:signal "STOP"
  self.nodes[id].paused = true
end

function Cluster:resume(id)
  self.nodes[id].child:signal "CONT"
  self.nodes[id].paused = false
end

local function in_sync(view)
  for _, topic in ipairs(view.topics) do
    for _, partition in ipairs(topic.partitions) do
      if partition.leader < 0 or #partition.isrs < #partition.replicas then
        return false, ("%s-%d is not in sync"):format(topic.topic, partition.partition)
      end
    end
  end
  return #view.brokers > 0, "no metadata"
end

-- Brings every broker back, and waits until every replica is in sync.
function Cluster:heal()
  for id, node in ipairs(self.nodes) do
    self:resume(id)
    spawn(self, node)
  end
  await_start(self, self.nodes)
  for _, node in ipairs(self.nodes) do
    eventually(function()
      return in_sync(view_from(node))
    end, PATIENCE)
  end
end

-- Creates a topic, and returns its name once its leaders take requests. Takes `partitions` (1),
-- `replication_factor` (the number of brokers, up to 3), `configs` and `name`.
function Cluster:topic(wanted)
  wanted = wanted or {}
  self.topic_count = self.topic_count + 1
  local name = wanted.name or "topic-" .. self.topic_count
  require("spec.support.kafka.topic").create(responsive_nodes(self), name, wanted)
  return name
end

function Cluster:close()
  for _, node in ipairs(self.processes) do
    finish(node, "KILL")
  end
  process.output { "rm", "-rf", self.directory }
end

return Cluster
