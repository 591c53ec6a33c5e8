-- The server.properties of one process in a local cluster.
local tablex = require "pl.tablex"

-- Small, and quick to notice a dead broker or to form a group.
local FRUGAL = {
  ["broker.heartbeat.interval.ms"] = 300,
  ["broker.session.timeout.ms"] = 3000,
  ["controller.quorum.election.timeout.ms"] = 200,
  ["group.initial.rebalance.delay.ms"] = 0,
  ["group.min.session.timeout.ms"] = 500,
  ["group.consumer.heartbeat.interval.ms"] = 500,
  ["group.consumer.min.heartbeat.interval.ms"] = 100,
  ["group.consumer.min.session.timeout.ms"] = 1000,
  ["log.cleaner.backoff.ms"] = 200,
  ["log.cleaner.dedupe.buffer.size"] = 4 * 2 ^ 20,
  ["log.index.size.max.bytes"] = 2 ^ 20,
  ["num.io.threads"] = 4,
  ["num.network.threads"] = 2,
  ["offsets.topic.num.partitions"] = 3,
  ["replica.fetch.backoff.ms"] = 100,
  ["share.coordinator.state.topic.num.partitions"] = 1,
  ["transaction.abort.timed.out.transaction.cleanup.interval.ms"] = 1000,
  ["transaction.state.log.num.partitions"] = 3,
}

local function replication(broker_count)
  local factor, in_sync = math.min(broker_count, 3), broker_count >= 3 and 2 or 1
  return {
    ["default.replication.factor"] = factor,
    ["offsets.topic.replication.factor"] = factor,
    ["share.coordinator.state.topic.min.isr"] = in_sync,
    ["share.coordinator.state.topic.replication.factor"] = factor,
    ["transaction.state.log.min.isr"] = in_sync,
    ["transaction.state.log.replication.factor"] = factor,
  }
end

local function listeners(cluster, node)
  local bound, advertised, protocols = {}, {}, {}
  for name, protocol in tablex.sort(cluster.listeners) do
    table.insert(protocols, name .. ":" .. protocol)
    if node.ports[name] then
      table.insert(bound, ("%s://127.0.0.1:%d"):format(name, node.ports[name]))
    end
    if node.ports[name] and name ~= "CONTROLLER" then
      local port = name == "PLAINTEXT" and node.advertised_port or node.ports[name]
      table.insert(advertised, ("%s://%s:%d"):format(name, cluster.host, port))
    end
  end
  return {
    ["listeners"] = table.concat(bound, ","),
    ["advertised.listeners"] = advertised[1] and table.concat(advertised, ","),
    ["listener.security.protocol.map"] = table.concat(protocols, ","),
    ["controller.listener.names"] = "CONTROLLER",
    ["inter.broker.listener.name"] = "INTERNAL",
  }
end

return function(cluster, node)
  local controller, settings = cluster.controller, cluster.settings
  local identity = {
    ["node.id"] = node.id,
    -- These two touch only the clients that name a rack.
    ["broker.rack"] = "rack-" .. node.id,
    ["replica.selector.class"] = "org.apache.kafka.common.replica.RackAwareReplicaSelector",
    ["process.roles"] = node.roles,
    ["log.dirs"] = node.directory .. "/data",
    ["controller.quorum.voters"] = ("%d@127.0.0.1:%d"):format(
      controller.id,
      controller.ports.CONTROLLER
    ),
  }
  local merged, lines = {}, {}
  for _, layer in ipairs {
    FRUGAL,
    replication(#cluster.nodes),
    listeners(cluster, node),
    identity,
    settings.properties or {},
    (settings.node_properties or {})[node.id] or {},
  } do
    tablex.update(merged, layer)
  end
  for name, value in tablex.sort(merged) do
    table.insert(lines, ("%s=%s\n"):format(name, value))
  end
  return table.concat(lines)
end
