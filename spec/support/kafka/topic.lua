-- Creates topics with raw requests, as Kafka's own tool needs seconds for each.
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"

local topic = {}

-- Returns the topic's partitions once this broker knows a leader for each.
local function led_partitions(client, node, name)
  local request = { topics = { { name = name } }, allow_auto_topic_creation = false }
  local response, err = client:request("Metadata", request, { node = node.id, check = true })
  return response and response.topics[1].partitions, err
end

-- A broker appears as leader in the metadata a moment before it has opened the log.
local function serves(client, node, name, partitions)
  local led = {}
  for _, partition in ipairs(partitions) do
    if partition.leader_id == node.id then
      table.insert(led, { partition_index = partition.partition_index, timestamp = -1 })
    end
  end
  local request = { replica_id = -1, topics = { { name = name, partitions = led } } }
  return #led == 0 or client:request("ListOffsets", request, { node = node.id, check = true })
end

function topic.create(nodes, name, wanted)
  local client = kafka.client { bootstrap_servers = "127.0.0.1:" .. nodes[1].ports.INTERNAL }
  local configs = {}
  for key, value in pairs(wanted.configs or {}) do
    table.insert(configs, { name = key, value = tostring(value) })
  end
  local definition = {
    name = name,
    num_partitions = wanted.partitions or 1,
    replication_factor = wanted.replication_factor or -1,
    configs = configs,
  }
  local request = { topics = { definition }, timeout_ms = 60000 }
  local created, err = client:request("CreateTopics", request, { node = nodes[1].id, check = true })
  assert(created, tostring(err))
  for _, node in ipairs(nodes) do
    local partitions = eventually(function()
      return led_partitions(client, node, name)
    end, 60)
    eventually(function()
      return serves(client, node, name, partitions)
    end, 60)
  end
  client:close()
end

return topic
