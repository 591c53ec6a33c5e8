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

local function at_least(setting, release)
  return not os.getenv(setting) or rank(os.getenv(setting)) >= rank(release)
end

-- Whether this run's brokers are as new as `release`.
function real.broker_has(release)
  return at_least("KAFKA_VERSION", release)
end

-- Whether they are, and the API versions that this run allows are too.
function real.has(release)
  return real.broker_has(release) and at_least("KAFKA_APIS", release)
end

local function skip(release, feature)
  local level = 1
  repeat -- up to the spec, whose environment is busted's
    level = level + 1
  until getfenv(level).pending
  getfenv(level).pending(("needs Kafka %s for %s"):format(release, feature))
end

-- Called while a spec runs, skips it on a Kafka older than the release that brought the feature.
function real.needs(release, feature)
  if not real.has(release) then skip(release, feature) end
end

-- The same for what a broker does, whichever API versions its clients speak.
function real.needs_broker(release, feature)
  if not real.broker_has(release) then skip(release, feature) end
end

return real
