-- A mock broker that passes each request on to a real one, so that a spec can lose, hold or change
-- it on the way. `relay.faults[api] = function(request, context, forward)` takes over an API.
local kafka = require "kafmoon"
local mock = require "kafmoon.mock"

local RELAYED = {
  "AddOffsetsToTxn",
  "AddPartitionsToTxn",
  "EndTxn",
  "FindCoordinator",
  "InitProducerId",
  "Metadata",
  "Produce",
  "TxnOffsetCommit",
}

local Relay = {}
Relay.__index = Relay

local function readdress(response, port)
  for _, broker in ipairs(response.brokers or response.coordinators or { response }) do
    if broker.port then broker.port = port end
  end
  return response
end

-- Runs `fault` for the API's next request alone.
function Relay:once(api, fault)
  self.faults[api] = function(...)
    self.faults[api] = nil
    return fault(...)
  end
end

function Relay:requests(api)
  return self.mock:requests(api)
end

function Relay:close()
  self.mock:close()
  self.client:close(0)
end

-- `cluster` has one broker. `features` are those that the relay admits to.
return function(cluster, features)
  local client, versions = kafka.client { bootstrap_servers = cluster.bootstrap_servers }, {}
  local core = assert(client:core())
  for _, api in ipairs(RELAYED) do
    versions[api] = assert(core:max_version(api, math.huge))
  end
  local front = assert(mock.cluster { features = features, versions = versions })
  local relay = { mock = front, client = client, faults = {} }
  relay.bootstrap_servers = front.bootstrap_servers
  for _, api in ipairs(RELAYED) do
    front:intercept(api, function(request, context)
      local function forward()
        local how = { node = 1, min_version = context.version, max_version = context.version }
        local response = core:request(api, request, how)
        return response and readdress(response, front.brokers[1].port) or context:disconnect()
      end
      local fault = relay.faults[api]
      if fault then return fault(request, context, forward) end
      return forward()
    end)
  end
  return setmetatable(relay, Relay)
end
