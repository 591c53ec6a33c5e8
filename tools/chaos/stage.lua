-- Three real brokers behind the proxy. The harness itself goes round the proxy.
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local free_port = require "spec.support.free_port"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"
local socket = require "socket"

---@class chaos.Stage
---@field cluster any
---@field proxy any
---@field client any
---@field admin any
---@field direct_servers string
local Stage = { BROKERS = 3 }
Stage.__index = Stage

local PROPERTIES = {
  ["auto.create.topics.enable"] = "false",
  ["auto.leader.rebalance.enable"] = "false",
  ["group.consumer.session.timeout.ms"] = 3000,
  ["min.insync.replicas"] = 2,
}

---@param classic_transactions? boolean in place of KIP-890's
---@return chaos.Stage
function Stage.start(classic_transactions)
  local fronts, routes, direct = {}, {}, {}
  for id = 1, Stage.BROKERS do
    fronts[id] = free_port()
  end
  local cluster = real.start {
    nodes = Stage.BROKERS,
    advertised_ports = fronts,
    properties = PROPERTIES,
    format_arguments = classic_transactions and { "--feature", "transaction.version=0" } or nil,
  }
  for id, node in ipairs(cluster.nodes) do
    routes[id], direct[id] = fronts[id] .. ":" .. node.port, "127.0.0.1:" .. node.ports.INTERNAL
  end
  local argv =
    { files.root .. "/tools/lua", files.root .. "/tools/chaos/proxy.lua", 1, unpack(routes) }
  local self = { cluster = cluster, direct_servers = table.concat(direct, ",") }
  self.proxy = process.spawn(argv, { stdin = true })
  eventually(function()
    local probe = socket.connect("127.0.0.1", fronts[Stage.BROKERS])
    return probe and probe:close(), self.proxy:stderr()
  end)
  self.client = kafka.client { bootstrap_servers = self.direct_servers, request_timeout_ms = 3000 }
  self.client:on("log", function() end) -- brokers that are down are expected
  self.admin = self.client:admin { timeout = 60 }
  return setmetatable(self, Stage)
end

---@param id integer
---@param mode string
function Stage:set_mode(id, mode)
  assert(self.proxy:running(), self.proxy:stderr())
  self.proxy:write(("%d %s\n"):format(id, mode))
end

---Each partition's committed records, as kcat reads them.
---@param topic string
---@return chaos.Log
function Stage:read(topic)
  local argv =
    { "kcat", "-b", self.direct_servers, "-C", "-e", "-q", "-t", topic, "-f", "%p %o %s\n" }
  for _, setting in ipairs {
    "isolation.level=read_committed",
    "check.crcs=true",
    "fetch.wait.max.ms=50",
  } do
    argv[#argv + 1] = "-X" .. setting
  end
  local log = {}
  for partition, offset, value in
    process.output(argv, { timeout = 120 }):gmatch "(%d+) (%d+) ([^\n]*)\n"
  do
    log[#log + 1] = { partition = tonumber(partition), offset = tonumber(offset), value = value }
  end
  return log
end

function Stage:close()
  self.client:close()
  self.proxy:close_stdin()
  self.proxy:wait()
  self.cluster:close()
end

return Stage
