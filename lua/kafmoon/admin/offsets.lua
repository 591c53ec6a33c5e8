-- Admin calls on partitions' logs: their offsets, and deleting records.
local arguments = require "kafmoon.admin.arguments"
local cluster = require "kafmoon.admin.cluster"
local items = require "kafmoon.admin.items"
local misuse = require "kafmoon.misuse"

local offsets = {}

---@type table<string, kafmoon.admin.Call>
offsets.calls = {}

offsets.ISOLATION_LEVELS = { read_uncommitted = 0, read_committed = 1 }

local POSITIONS = { latest = -1, earliest = -2, max_timestamp = -3 }

---@param response table
---@param list table[]
---@return table[]
local function partition_entries(response, list)
  return items.match_partitions(list, response.topics)
end

---Gives new items, one for each partition and in the same order.
---@param operation kafmoon.admin.Operation
---@param partitions table[]
---@param at string|number a position's name, or a time
---@param isolation_level? string
---@return table[]
function offsets.list(operation, partitions, at, isolation_level)
  local results = items.map(partitions, function(item)
    return { topic = item.topic, partition = item.partition, error = item.error }
  end)
  cluster.run_at_leaders(operation, {
    api = "ListOffsets",
    action = "list the offset of",
    min_version = at == "max_timestamp" and 7 or 2,
    body = function(list)
      return {
        replica_id = -1,
        isolation_level = offsets.ISOLATION_LEVELS[isolation_level],
        timeout_ms = math.min(operation:broker_timeout_ms(), 30000),
        topics = items.nest(list, function(item)
          return { partition_index = item.partition, timestamp = POSITIONS[at] or at }
        end),
      }
    end,
    entries = partition_entries,
    fill = function(item, entry)
      item.offset, item.timestamp_ms = items.known(entry.offset), items.known(entry.timestamp)
      item.leader_epoch = items.known(entry.leader_epoch)
    end,
  }, results)
  return results
end

offsets.calls.list_offsets = {
  arguments = 1,
  options = { at = POSITIONS, timestamp_ms = "offset", isolation_level = offsets.ISOLATION_LEVELS },
  prepare = function(options, partitions)
    local selection = arguments.partitions(partitions)
    if options.at and options.timestamp_ms then
      misuse.raise("give at or timestamp_ms, not both")
    end
    local at = options.at or options.timestamp_ms or "latest"
    return function(operation)
      local list = cluster.expand(operation, selection)
      return items.results(offsets.list(operation, list, at, options.isolation_level))
    end
  end,
}

offsets.calls.delete_records = {
  arguments = 1,
  options = { before = "offset_or_latest" },
  prepare = function(options, partitions)
    local selection = arguments.partitions(partitions, { offset = "offset_or_latest" })
    local to_latest = false
    for _, entry in ipairs(selection) do
      entry.offset = entry.offset or options.before
      if not entry.offset then
        misuse.raise("give each partition an offset, or the option before")
      end
      to_latest = to_latest or entry.offset == "latest"
    end
    return function(operation)
      local results = cluster.expand(operation, selection)
      cluster.run_at_leaders(operation, {
        api = "DeleteRecords",
        action = "delete records of",
        changes = true,
        unsafe = to_latest, -- a second attempt would delete what was written meanwhile
        body = function(list)
          return {
            timeout_ms = operation:broker_timeout_ms(),
            topics = items.nest(list, function(item)
              return {
                partition_index = item.partition,
                offset = POSITIONS[item.offset] or item.offset,
              }
            end),
          }
        end,
        entries = partition_entries,
        fill = function(item, entry)
          item.offset, item.start_offset = nil, entry.low_watermark
        end,
      }, results)
      return items.results(results)
    end
  end,
}

return offsets
