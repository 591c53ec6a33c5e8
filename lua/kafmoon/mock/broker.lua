-- One mock broker: its listening socket and its connections.
local Connection = require "kafmoon.mock.connection"
local server = require "kafmoon.runtime.server"

---@class kafmoon.mock.Broker
---@field cluster kafmoon.mock.Cluster
---@field id integer
---@field host string
---@field port integer
---@field running boolean
---@field limits kafmoon.mock.Limits
---@field connections table<kafmoon.mock.Connection, true>
---@field private listener? table
local Broker = {}
Broker.__index = Broker

---@param cluster kafmoon.mock.Cluster
---@param id integer
---@param limits kafmoon.mock.Limits
---@return kafmoon.mock.Broker
function Broker.new(cluster, id, limits)
  return setmetatable({
    cluster = cluster,
    id = id,
    host = "127.0.0.1",
    port = 0,
    running = false,
    limits = limits,
    connections = {},
  }, Broker)
end

---@return true?
---@return kafmoon.Error?
function Broker:start()
  if self.running then return true end
  local listener, err = server.listen(self.host, self.port, function(peer)
    self.connections[Connection.new(self, peer)] = true
  end)
  if not listener then return nil, err end
  self.listener, self.port, self.running = listener, listener.port, true
  return true
end

function Broker:stop()
  if not self.running then return end
  self.running = false
  self.listener:close()
  for connection in pairs(self.connections) do
    connection:close()
  end
end

---The broker as replies name it.
---@return table
function Broker:endpoint()
  return { node_id = self.id, host = self.host, port = self.port }
end

return Broker
