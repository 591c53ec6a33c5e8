-- A mock cluster and clients of it that note every event, all closed together.
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local log = require "kafmoon.log"
local mock = require "kafmoon.mock"
local tablex = require "pl.tablex"

local EVENTS = { "state", "request", "sent", "response", "retry", "throttle", "log" }

local Scene = {}
Scene.__index = Scene

function Scene.new(cluster_options)
  local self = setmetatable({ closers = {}, events = {}, logged = {} }, Scene)
  self.cluster = assert(mock.cluster(cluster_options or { brokers = 3 }))
  local write = log.write
  function log.write(_, message)
    table.insert(self.logged, message)
  end
  self:finally(function()
    log.write = write
    self.cluster:close()
  end)
  for _, event in ipairs(EVENTS) do
    self.events[event] = {}
  end
  return self
end

function Scene:finally(fn)
  table.insert(self.closers, 1, fn)
end

function Scene:close()
  for _, close in ipairs(self.closers) do
    close()
  end
  kafka.sleep(0)
end

function Scene:address(node)
  return "127.0.0.1:" .. self.cluster.brokers[node].port
end

function Scene:client(options)
  local defaults = { bootstrap_servers = self.cluster.bootstrap_servers }
  local client = kafka.client(tablex.union(defaults, options or {}))
  for _, event in ipairs(EVENTS) do
    client:on(event, function(info)
      info.time = kafka.now()
      table.insert(self.events[event], info)
    end)
  end
  self:finally(function()
    client:close(0)
  end)
  return client
end

-- A client that knows the brokers, and is connected to all of them.
function Scene:connected_client(options)
  local client = self:client(options)
  for node in ipairs(self.cluster.brokers) do
    assert(client:request("ApiVersions", {}, { node = node }))
  end
  return client
end

-- The events of a kind that have all of these fields.
function Scene:seen(event, fields)
  local found = {}
  for _, info in ipairs(self.events[event]) do
    local matches = true
    for name, value in pairs(fields or {}) do
      matches = matches and info[name] == value
    end
    if matches then table.insert(found, info) end
  end
  return found
end

function Scene:await(event, fields, count)
  return eventually(function()
    local found = self:seen(event, fields)
    return #found >= (count or 1) and found, ("%d %s events"):format(#found, event)
  end)
end

-- Holds back the replies to an API until the returned function is called.
function Scene:hold(api)
  local held = true
  local function release()
    held = false
  end
  self.cluster:intercept(api, function()
    while held do
      kafka.sleep(0.002)
    end
  end)
  self:finally(release)
  return release
end

function Scene.node(client, id)
  for _, node in ipairs(client:nodes()) do
    if node.id == id then return node end
  end
end

-- Sends without waiting; the returned table gains `response` or `error`, and counts the `calls`.
function Scene.send(client, api, body, options)
  local outcome = { calls = 0 }
  function outcome.wait()
    eventually(function()
      return outcome.calls > 0
    end)
    return outcome.response, outcome.error
  end
  client:send(api, body, options, function(response, err)
    outcome.calls, outcome.response, outcome.error = outcome.calls + 1, response, err
    outcome.time = kafka.now()
  end)
  return outcome
end

function Scene.offsets(topic, partition)
  local wanted = { partition_index = partition or 0, timestamp = -1 }
  return { replica_id = -1, topics = { { name = topic or "orders", partitions = { wanted } } } }
end

function Scene.produce(acks, records)
  local data = { index = 0, records = records or kafka.batch.encode { { value = "v" } } }
  local topic = { name = "orders", partition_data = { data } }
  return { acks = acks or -1, timeout_ms = 1000, topic_data = { topic } }
end

return Scene
