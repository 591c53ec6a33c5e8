-- Real Apache Kafka for the specs. kafka/cluster.lua lists the settings.
local Cluster = require "spec.support.kafka.cluster"

local real = { start = Cluster.launch }

local one, three

-- One broker for the whole run. Never stop it.
function real.shared()
  one = one or real.start { nodes = 1 }
  return one
end

-- Three brokers for the whole run. Whoever kills one calls `heal` afterwards.
function real.shared_three()
  three = three or real.start { nodes = 3 }
  return three
end

return real
