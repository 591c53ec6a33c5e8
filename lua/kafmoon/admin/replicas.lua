-- Admin calls that elect leaders and move replicas.
local arguments = require "kafmoon.admin.arguments"
local cluster = require "kafmoon.admin.cluster"
local items = require "kafmoon.admin.items"
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"

---@type table<string, kafmoon.admin.Call>
local calls = {}

local ELECTION_TYPES = { preferred = 0, unclean = 1 }

---The partitions whose leader an election of that type would change.
---@param operation kafmoon.admin.Operation
---@param unclean boolean
---@return table[]?
---@return kafmoon.Error?
local function needing_election(operation, unclean)
  local response, err = operation:ask(cluster.metadata_step("list topics", function()
    return null
  end))
  if not response then return nil, err end
  local list = {}
  for _, entry in ipairs(items.flatten(response.topics)) do
    if entry.leader_id < 0 or (not unclean and entry.leader_id ~= entry.replica_nodes[1]) then
      list[#list + 1] = { topic = entry.topic, partition = entry.partition }
    end
  end
  return items.sort(list, "topic", "partition")
end

calls.elect_leaders = {
  arguments = 1,
  options = { type = ELECTION_TYPES },
  prepare = function(options, partitions)
    local selection, unclean =
      partitions ~= nil and arguments.partitions(partitions), options.type == "unclean"
    return function(operation)
      local results, err
      if selection then
        results = cluster.expand(operation, selection)
      else
        results, err = needing_election(operation, unclean)
      end
      if not results then return nil, err end
      operation:run({
        api = "ElectLeaders",
        action = "elect a leader for",
        to = "controller",
        changes = true,
        min_version = unclean and 1 or 0,
        accept = { ELECTION_NOT_NEEDED = true },
        body = function(list)
          return {
            election_type = ELECTION_TYPES[options.type],
            timeout_ms = operation:broker_timeout_ms(),
            topic_partitions = items.nest(list, function(item)
              return item.partition
            end),
          }
        end,
        entries = function(response, list)
          return items.match_partitions(list, response.replica_election_results)
        end,
        fill = function(item, entry)
          item.elected = entry.error_code == 0
        end,
      }, results)
      return items.results(results)
    end
  end,
}

---A partition without `replicas` has its reassignment cancelled.
---@param operation kafmoon.admin.Operation
---@param step table what differs between the two
---@param partitions table[]
---@return table[]?
---@return kafmoon.Error?
local function alter_reassignments(operation, step, partitions)
  operation:run(
    arguments.merge(step, {
      api = "AlterPartitionReassignments",
      to = "controller",
      changes = true,
      body = function(list)
        local topics = items.nest(list, function(item)
          return { partition_index = item.partition, replicas = item.replicas or null }
        end)
        return { topics = topics, timeout_ms = operation:broker_timeout_ms() }
      end,
      entries = function(response, list)
        return items.match_partitions(list, response.responses)
      end,
    }),
    partitions
  )
  return items.results(partitions)
end

calls.reassign_partitions = {
  arguments = 1,
  prepare = function(_, partitions)
    local list = arguments.partitions(partitions, { replicas = "replicas" })
    for _, item in ipairs(list) do
      if not item.partition or not item.replicas then
        misuse.raise("a reassignment needs a topic, a partition and replicas")
      end
    end
    return function(operation)
      return alter_reassignments(operation, { action = "reassign" }, list)
    end
  end,
}

calls.cancel_reassignments = {
  arguments = 1,
  prepare = function(_, partitions)
    local selection = arguments.partitions(partitions)
    return function(operation)
      return alter_reassignments(operation, {
        action = "cancel the reassignment of",
        accept = { NO_REASSIGNMENT_IN_PROGRESS = true },
        fill = function(item, entry)
          item.cancelled = entry.error_code == 0
        end,
      }, cluster.expand(operation, selection))
    end
  end,
}

calls.list_reassignments = {
  arguments = 0,
  prepare = function()
    return function(operation)
      local response, err = operation:ask {
        api = "ListPartitionReassignments",
        action = "list reassignments",
        to = "controller",
        body = function()
          return { timeout_ms = operation:broker_timeout_ms() }
        end,
      }
      if not response then return nil, err end
      local list = items.flatten(response.topics)
      for _, entry in ipairs(list) do
        entry.partition_index = nil
      end
      return items.sort(list, "topic", "partition")
    end
  end,
}

return { calls = calls }
