-- Runs a group of specs once for each transaction protocol, with a fresh topic and id for each.
local producing = require "spec.support.producing"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"
local relay = require "spec.support.relay"
local tablex = require "pl.tablex"

local Scene = {}
Scene.__index = Scene

-- A producer that reaches the broker through `self.relay`, and its client.
function Scene:producer(options)
  local given = tablex.update({ transactional_id = "id-of-" .. self.topic }, options or {})
  return producing.producer(self.relay, given)
end

-- A transaction that sends these values.
function Scene:write(producer, ...)
  local values = { ... }
  return producer:transaction(function(txn)
    for _, value in ipairs(values) do
      txn:send(self.topic, nil, value)
    end
  end)
end

-- What a read_committed consumer sees, once it can see the value `last`.
function Scene:committed(last)
  return require "spec.support.eventually"(function()
    local values = read_back(self.cluster, self.topic)
    return tablex.find(values, last) and values, table.concat(values, ",")
  end)
end

return function(title, define)
  local busted = getfenv(2)
  for _, protocol in ipairs { "classic", "KIP-890" } do
    busted.describe(("%s (%s)"):format(title, protocol), function()
      local v2 = protocol == "KIP-890"
      define(function(name, body)
        if v2 and not real.has "4.0" then return busted.pending(name .. ": needs Kafka 4.0") end
        busted.it(name, function()
          local scene = setmetatable({ cluster = real.shared(), v2 = v2 }, Scene)
          scene.topic = scene.cluster:topic()
          scene.relay = relay(scene.cluster, { ["transaction.version"] = v2 and 2 or 1 })
          busted.finally(function()
            producing.clean_up()
            scene.relay:close()
          end)
          body(scene)
        end)
      end)
    end)
  end
end
