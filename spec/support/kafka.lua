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

local function rank(release)
  local major, minor = release:match "^(%d+)%.(%d+)"
  return assert(major, "not a Kafka release: " .. release) * 1000 + minor
end

-- Whether this run's brokers, and the API versions that it allows, are as new as `release`.
function real.has(release)
  for _, setting in ipairs { "KAFKA_VERSION", "KAFKA_APIS" } do
    if os.getenv(setting) and rank(os.getenv(setting)) < rank(release) then return false end
  end
  return true
end

-- Called inside a spec, skips it on a Kafka older than the release that brought the feature.
function real.needs(release, feature)
  if not real.has(release) then
    getfenv(2).pending(("needs Kafka %s for %s"):format(release, feature))
  end
end

return real
