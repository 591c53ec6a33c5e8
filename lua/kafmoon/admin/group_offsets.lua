-- Admin calls on a group's committed offsets: reading, lag, resetting and deleting.
local arguments = require "kafmoon.admin.arguments"
local cluster = require "kafmoon.admin.cluster"
local errors = require "kafmoon.errors"
local groups = require "kafmoon.admin.groups"
local items = require "kafmoon.admin.items"
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"
local offsets = require "kafmoon.admin.offsets"
local text = require "kafmoon.text"

---@type table<string, kafmoon.admin.Call>
local calls = {}

local LAST_VERSION_WITH_NAMES = 9

---@param operation kafmoon.admin.Operation
---@param group_id string
---@return table[]? committed
---@return kafmoon.Error?
local function fetch_committed(operation, group_id)
  local group, err = operation:ask {
    api = "OffsetFetch",
    action = "read the offsets of group " .. text.quote(group_id),
    to = { group = group_id },
    min_version = 2,
    max_version = LAST_VERSION_WITH_NAMES,
    body = function()
      return {
        group_id = group_id,
        topics = null,
        groups = { { group_id = group_id, topics = null } },
      }
    end,
    entries = function(response)
      local entry = response.groups[1] or response
      for _, partition in ipairs(items.flatten(entry.topics)) do
        if entry.error_code == 0 then entry.error_code = partition.error_code end
      end
      return { entry }
    end,
  }
  if not group then return nil, err end
  local committed = {}
  for _, entry in ipairs(items.flatten(group.topics)) do
    committed[#committed + 1] = entry.committed_offset >= 0
        and {
          topic = entry.topic,
          partition = entry.partition,
          offset = entry.committed_offset,
          leader_epoch = items.known(entry.committed_leader_epoch),
          metadata = entry.metadata ~= "" and entry.metadata or nil,
        }
      or nil
  end
  return items.sort(committed, "topic", "partition")
end

calls.group_offsets = {
  arguments = 1,
  prepare = function(_, group_id)
    arguments.check("the group", group_id, "name")
    return function(operation)
      return fetch_committed(operation, group_id)
    end
  end,
}

---A row for each partition that the group has committed or is assigned.
---@param group table
---@param committed table[]
---@return table[]
local function lag_rows(group, committed)
  local rows = items.map(committed, function(entry)
    return { topic = entry.topic, partition = entry.partition, offset = entry.offset }
  end)
  local by_key = items.by_partition(rows)
  for _, member in ipairs(group.members) do
    for _, assigned in ipairs(member.assignment) do
      local key = items.partition_key(assigned)
      if not by_key[key] then
        by_key[key], rows[#rows + 1] = assigned, assigned
      end
      local row = by_key[key]
      row.member_id, row.client_id, row.host = member.member_id, member.client_id, member.host
    end
  end
  return items.sort(rows, "topic", "partition")
end

calls.group_lag = {
  arguments = 1,
  options = { isolation_level = offsets.ISOLATION_LEVELS },
  prepare = function(options, group_id)
    arguments.check("the group", group_id, "name")
    return function(operation)
      local group = { group_id = group_id }
      groups.describe(operation, { group })
      if group.error then return nil, group.error end
      local committed, err = fetch_committed(operation, group_id)
      if not committed then return nil, err end
      local rows = lag_rows(group, committed)
      for i, latest in ipairs(offsets.list(operation, rows, "latest", options.isolation_level)) do
        local row = rows[i]
        row.end_offset, row.error = latest.offset, latest.error
        row.lag = row.offset and row.end_offset and math.max(0, row.end_offset - row.offset)
      end
      return items.results(rows)
    end
  end,
}

---Gives each partition the `offset` that the options ask for, within its log.
---@param operation kafmoon.admin.Operation
---@param list table[]
---@param options table
local function choose_offsets(operation, list, options)
  local first = offsets.list(operation, list, "earliest")
  -- The end is read before the time, so that a record which arrives between them is not skipped.
  local last = offsets.list(operation, first, "latest")
  local timed = options.timestamp_ms and offsets.list(operation, last, options.timestamp_ms) or last
  for i, item in ipairs(list) do
    item.error = timed[i].error
    if not item.error and options.shift_by and not item.offset and not item.previous_offset then
      local message = ("the group has no offset to shift for %s"):format(items.partition_key(item))
      item.error =
        errors.new("NO_OFFSET", message, { topic = item.topic, partition = item.partition })
    elseif not item.error then
      local wanted = item.offset
        or options.offset
        or options.shift_by and item.previous_offset + options.shift_by
        or options.to == "earliest" and first[i].offset
        or timed[i].offset
      item.offset = math.max(first[i].offset, math.min(wanted or math.huge, last[i].offset))
    end
  end
end

---@param group_id string
---@return kafmoon.Error
local function still_active(group_id)
  local message = ("cannot reset the offsets of group %s while it has members"):format(
    text.quote(group_id)
  )
  return errors.new("NON_EMPTY_GROUP", message)
end

---OffsetCommit and OffsetDelete have one shape; the codec leaves out what the latter lacks.
---@param api string
---@param action string with a %s for the group
---@param group_id string
---@return kafmoon.admin.Step
local function change_step(api, action, group_id)
  return {
    api = api,
    action = action:format(text.quote(group_id)),
    to = { group = group_id },
    changes = true,
    max_version = api == "OffsetCommit" and LAST_VERSION_WITH_NAMES or nil,
    body = function(list)
      local topics = items.nest(list, function(item)
        return { partition_index = item.partition, committed_offset = item.offset }
      end)
      return { group_id = group_id, topics = topics }
    end,
    entries = function(response, list)
      return items.match_partitions(list, response.topics)
    end,
  }
end

---@param operation kafmoon.admin.Operation
---@param group_id string
---@param partitions table[]
local function commit(operation, group_id, partitions)
  operation:run(change_step("OffsetCommit", "reset group %s on", group_id), partitions)
  for _, item in ipairs(items.recover(partitions, "UNKNOWN_MEMBER_ID")) do
    item.error = still_active(group_id) -- a member has joined since the check
  end
end

calls.reset_offsets = {
  arguments = 2,
  options = {
    to = { earliest = true, latest = true },
    offset = "offset",
    timestamp_ms = "offset",
    shift_by = "integer",
    validate_only = "boolean",
  },
  prepare = function(options, group_id, partitions)
    arguments.check("the group", group_id, "name")
    local selection = arguments.partitions(partitions, { offset = "offset" })
    local targets = #items.filter({ "to", "offset", "timestamp_ms", "shift_by" }, function(name)
      return options[name]
    end)
    for _, entry in ipairs(selection) do
      if targets > 1 or (targets == 0 and not entry.offset) then
        misuse.raise("give one of the options to, offset, timestamp_ms and shift_by")
      end
    end
    return function(operation)
      local group = { group_id = group_id }
      groups.describe(operation, { group })
      items.recover({ group }, "GROUP_ID_NOT_FOUND") -- the commit creates it
      if group.error then return nil, group.error end
      if group.members and #group.members > 0 then return nil, still_active(group_id) end
      local committed, err = fetch_committed(operation, group_id)
      if not committed then return nil, err end
      local list, previous = cluster.expand(operation, selection), items.by_partition(committed)
      for _, item in ipairs(items.healthy(list)) do
        item.previous_offset = (previous[items.partition_key(item)] or {}).offset
      end
      choose_offsets(operation, list, options)
      if not options.validate_only then commit(operation, group_id, list) end
      return items.results(list)
    end
  end,
}

calls.delete_offsets = {
  arguments = 2,
  prepare = function(_, group_id, partitions)
    arguments.check("the group", group_id, "name")
    local selection = arguments.partitions(partitions)
    return function(operation)
      local results = cluster.expand(operation, selection)
      operation:run(
        change_step("OffsetDelete", "delete the offset of group %s on", group_id),
        results
      )
      return items.results(results)
    end
  end,
}

return { calls = calls }
