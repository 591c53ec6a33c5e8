-- A client's connections, by lane and address, and where each node is.
local Connection = require "kafmoon.client.connection"
local Stats = require "kafmoon.client.stats"
local address = require "kafmoon.client.address"
local diagnosis = require "kafmoon.client.diagnosis"
local native = require "kafmoon.native"
local protocol = require "kafmoon.protocol"
local runtime = require "kafmoon.runtime"

---@alias kafmoon.Lane table<string, kafmoon.Connection> by address

---@class kafmoon.Connections
---@field core kafmoon.Core
---@field main kafmoon.Lane only these serve requests for any broker
---@field lanes table<any, kafmoon.Lane> the main one included
---@field bootstrap kafmoon.Address[]
---@field addresses table<integer, kafmoon.Address> kept when a broker leaves, as it may be back
---@field wanted table<integer, true> nodes to connect to once their addresses are known
local Connections = {}
Connections.__index = Connections

---@param core kafmoon.Core
---@param bootstrap kafmoon.Address[]
---@return kafmoon.Connections
function Connections.new(core, bootstrap)
  local main = {}
  local self = { core = core, main = main, lanes = { [main] = main }, bootstrap = bootstrap }
  self.addresses, self.wanted = {}, {}
  for i, where in ipairs(bootstrap) do
    self.addresses[-i] = where
  end
  setmetatable(self, Connections):set_brokers({})
  return self
end

---@param node integer
---@param lane? any
---@return kafmoon.Connection? nil if the node's address is not known
function Connections:to(node, lane)
  local where, by_address = self.addresses[node], self.lanes[lane or self.main]
  if not where then return nil end
  if not by_address then
    by_address = {}
    self.lanes[lane] = by_address
  end
  local connection = by_address[where.text]
  if not connection then
    connection = Connection.new(self.core, where, node)
    by_address[where.text] = connection
  elseif node >= 0 then
    connection.node = node
  end
  return connection
end

---@param node integer
---@param host string
---@param port integer
function Connections:learn(node, host, port)
  local known = self.addresses[node]
  if node < 0 or (known and known.host == host and known.port == port) then return end
  self.addresses[node] = address.new(host, port)
end

---Makes these the brokers that serve requests for any broker, and forgets unused connections to
---others.
---@param brokers table<integer, kafmoon.Broker>
function Connections:set_brokers(brokers)
  local roles = {}
  for i, where in ipairs(self.bootstrap) do
    roles[where.text] = native.KM_ROLE_BOOTSTRAP
    self:to(-i)
  end
  for node, broker in pairs(brokers) do
    self:learn(node, broker.host, broker.port)
    roles[assert(self:to(node)).address.text] = native.KM_ROLE_BROKER
    if self.wanted[node] then self:prepare(node) end
  end
  self.wanted = {}
  for _, lane in pairs(self.lanes) do
    for text, connection in pairs(lane) do
      if lane == self.main then connection:set_role(roles[text] or native.KM_ROLE_RESERVED) end
      local unused = connection.state == "DISCONNECTED" and connection:status().queued == 0
      if unused and not roles[text] then
        connection:free()
        lane[text] = nil
      end
    end
  end
end

---Whether the node could take a request now. If not, it starts to connect.
---@param node integer
---@param lane? any
---@return boolean
function Connections:prepare(node, lane)
  local connection = self:to(node, lane)
  if connection then return native.km_connection_prepare(connection.pointer, runtime.now()) ~= 0 end
  self.wanted[node] = true
  self.core.metadata:refresh()
  return false
end

---@param node? integer all of them by default
function Connections:disconnect(node)
  local where = self.addresses[node]
  for _, lane in pairs(self.lanes) do
    for text, connection in pairs(lane) do
      if not node or (where and text == where.text) then
        connection:fail(diagnosis.deliberate(connection))
      end
    end
  end
end

---@param lane any
function Connections:close_lane(lane)
  for _, connection in pairs(self.lanes[lane] or {}) do
    connection:free()
  end
  self.lanes[lane] = nil
end

function Connections:close()
  for lane in pairs(self.lanes) do
    self:close_lane(lane)
  end
  self.main = {}
end

---Why no broker could be reached: the latest failure, or a recent one that cannot heal.
---@return kafmoon.Error?
function Connections:failure()
  local patience = self.core.options.socket_connection_setup_timeout_ms / 1000
  local best, best_score = nil, -math.huge
  for _, connection in pairs(self.main) do
    local failed_at, err = connection.failed_at, connection.error
    local score = failed_at and err and failed_at + (err.fatal and patience or 0)
    if score and score > best_score then
      best, best_score = err, score
    end
  end
  return best --[[@as kafmoon.Error?]]
end

---Once every broker has failed, the requests that wait for any of them hear of it.
---@param failed kafmoon.Connection
function Connections:attempt_failed(failed)
  for _, connection in pairs(self.main) do
    if connection.role ~= native.KM_ROLE_RESERVED and not connection.failed_at then return end
  end
  native.km_connection_return_shared_tickets(failed.pointer)
end

---What a request for any broker is waiting for.
---@return string
function Connections:describe_wait()
  local states = {}
  for text, connection in pairs(self.main) do
    if connection.state == "READY" then return connection:describe_wait() end
    states[#states + 1] = ("%s is %s"):format(text, connection.state)
  end
  table.sort(states)
  return "a connection to any broker: " .. table.concat(states, ", ", 1, math.min(#states, 5))
end

---@param versions kafmoon.Versions
---@return table<string, { min: integer, max: integer }>
local function versions_by_name(versions)
  local named = {}
  for key, range in pairs(versions) do
    local api = protocol.api(key)
    if api then named[api.name] = { min = range.min_version, max = range.max_version } end
  end
  return named
end

---One node as users see it: its main connection, or another lane's while only that is up.
---@param main kafmoon.Connection
---@return table
function Connections:describe_node(main)
  local core, shown, in_flight, queued = self.core, main, 0, 0
  for _, lane in pairs(self.lanes) do
    local connection = lane[main.address.text]
    if connection then
      local status = connection:status()
      in_flight, queued = in_flight + status.in_flight, queued + status.queued
      if shown.state ~= "READY" and connection.state == "READY" then shown = connection end
    end
  end
  return {
    id = main.node,
    host = main.address.host,
    port = main.address.port,
    rack = (core.metadata.brokers[main.node] or {}).rack,
    state = shown.state,
    in_flight = in_flight,
    queued = queued,
    api_versions = shown.versions and versions_by_name(shown.versions) or nil,
    last_error = shown.error or nil,
    latency = Stats.latency(core.stats.nodes[main.node]),
  }
end

---The brokers by id; before any is known, the bootstrap addresses.
---@return table[]
function Connections:describe_nodes()
  local nodes, has_brokers = {}, next(self.core.metadata.brokers) ~= nil
  for _, connection in pairs(self.main) do
    if connection.node >= 0 or not has_brokers then
      nodes[#nodes + 1] = self:describe_node(connection)
    end
  end
  table.sort(nodes, function(a, b)
    return math.abs(a.id) < math.abs(b.id)
  end)
  return nodes
end

return Connections
