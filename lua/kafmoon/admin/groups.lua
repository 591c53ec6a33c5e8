-- Admin calls that list, describe and delete groups of the classic and the consumer protocol.
local Operation = require "kafmoon.admin.operation"
local arguments = require "kafmoon.admin.arguments"
local cluster = require "kafmoon.admin.cluster"
local errors = require "kafmoon.errors"
local items = require "kafmoon.admin.items"
local protocol = require "kafmoon.protocol"

local groups = {}

---@type table<string, kafmoon.admin.Call>
groups.calls = {}

---@param value string
---@return string?
local function unless_empty(value)
  return value ~= "" and value or nil
end

---@type kafmoon.admin.Step
local LIST = {
  api = "ListGroups",
  action = "list groups",
  to = function(broker)
    return broker.id
  end,
  body = function()
    return {}
  end,
  fill = function(broker, response)
    broker.groups = response.groups
  end,
}

---@param brokers table[]
---@return table[]
local function gather(brokers)
  local list, seen = {}, {}
  for _, broker in ipairs(brokers) do
    for _, entry in ipairs(broker.groups) do
      if not seen[entry.group_id] then -- two brokers may list a group that is moving
        seen[entry.group_id] = true
        list[#list + 1] = {
          group_id = entry.group_id,
          type = (unless_empty(entry.group_type) or "classic"):lower(),
          protocol_type = unless_empty(entry.protocol_type),
          state = unless_empty(entry.group_state),
        }
      end
    end
  end
  return items.sort(list, "group_id")
end

-- A broker that fails hands its groups to others, so every attempt asks the whole cluster anew.
groups.calls.list_groups = {
  arguments = 0,
  prepare = function()
    return function(operation)
      local once, whole, answered = operation:with(Operation.once), {}, {}
      operation:attempt(LIST, { whole }, function()
        local description, err = cluster.describe(once)
        whole.error = err
        if not description then return end
        once:run(LIST, description.brokers)
        answered, whole.error =
          items.healthy(description.brokers), select(2, items.results(description.brokers))
      end)
      if whole.error and #answered == 0 then return nil, whole.error end
      return gather(answered), whole.error
    end
  end,
}

---@param topics table[]
---@return { topic: string, partition: integer }[]
local function assignment_of(topics)
  local assignment = {}
  for _, topic in ipairs(topics) do
    for _, partition in ipairs(topic.partitions) do
      assignment[#assignment + 1] =
        { topic = topic.topic or topic.topic_name, partition = partition }
    end
  end
  return items.sort(assignment, "topic", "partition")
end

---Both structs begin with their version, and every version begins with the fields of the first.
---@param name string
---@param bytes string empty during a rebalance
---@return table
local function read_struct(name, bytes)
  return protocol.struct(name):decode(0, bytes:sub(3)) or {}
end

---@param entry table
---@param is_consumer boolean other protocols, such as Connect's, have bytes of their own
---@return table
local function classic_member(entry, is_consumer)
  local subscription =
    read_struct("ConsumerProtocolSubscription", is_consumer and entry.member_metadata or "")
  local assignment =
    read_struct("ConsumerProtocolAssignment", is_consumer and entry.member_assignment or "")
  return {
    member_id = entry.member_id,
    instance_id = entry.group_instance_id,
    client_id = entry.client_id,
    host = entry.client_host:gsub("^/", ""),
    topics = subscription.topics or {},
    assignment = assignment_of(assignment.assigned_partitions or {}),
  }
end

---@type kafmoon.admin.Step
local DESCRIBE_CLASSIC = {
  api = "DescribeGroups",
  action = "describe group",
  to = "coordinator",
  body = function(list)
    return { groups = items.pluck(list, "group_id") }
  end,
  entries = function(response, list)
    for _, entry in ipairs(response.groups) do
      if entry.error_code == 0 and entry.group_state == "Dead" then -- how it was said before v6
        entry.error_code = errors.kinds.GROUP_ID_NOT_FOUND.code
      end
    end
    return items.match(list, "group_id", response.groups)
  end,
  fill = function(group, entry, node)
    group.type, group.state, group.coordinator = "classic", entry.group_state, node
    group.protocol_type, group.assignor =
      unless_empty(entry.protocol_type), unless_empty(entry.protocol_data)
    group.members = items.map(entry.members, function(member)
      return classic_member(member, entry.protocol_type == "consumer")
    end)
  end,
}

---@type kafmoon.admin.Step
local DESCRIBE_CONSUMER = {
  api = "ConsumerGroupDescribe",
  action = "describe group",
  to = "coordinator",
  body = function(list)
    return { group_ids = items.pluck(list, "group_id") }
  end,
  entries = function(response, list)
    return items.match(list, "group_id", response.groups)
  end,
  fill = function(group, entry, node)
    group.type, group.state, group.coordinator = "consumer", entry.group_state, node
    group.protocol_type, group.assignor = "consumer", unless_empty(entry.assignor_name)
    group.members = items.map(entry.members, function(member)
      return {
        member_id = member.member_id,
        instance_id = member.instance_id,
        client_id = member.client_id,
        host = member.client_host:gsub("^/", ""),
        topics = member.subscribed_topic_names,
        assignment = assignment_of(member.assignment.topic_partitions),
      }
    end)
  end,
}

---@param operation kafmoon.admin.Operation
---@param list table[] items with a `group_id`
function groups.describe(operation, list)
  operation:run(DESCRIBE_CONSUMER, list)
  items.recover(list, "UNSUPPORTED_VERSION")
  items.recover(list, "GROUP_ID_NOT_FOUND")
  local undescribed = items.filter(list, function(group)
    return not group.type
  end)
  operation:run(DESCRIBE_CLASSIC, undescribed)
  for _, group in ipairs(items.healthy(list)) do
    items.sort(group.members, "member_id")
  end
end

groups.calls.describe_groups = {
  arguments = 1,
  prepare = function(_, ids)
    local list = arguments.named("group", ids, "group_id")
    return function(operation)
      groups.describe(operation, list)
      return items.results(list)
    end
  end,
}
groups.calls.describe_group = items.singular(groups.calls.describe_groups, "group")

---@type kafmoon.admin.Step
local DELETE = {
  api = "DeleteGroups",
  action = "delete group",
  to = "coordinator",
  unsafe = true,
  body = function(list)
    return { groups_names = items.pluck(list, "group_id") }
  end,
  entries = function(response, list)
    return items.match(list, "group_id", response.results)
  end,
}

groups.calls.delete_groups = {
  arguments = 1,
  prepare = function(_, ids)
    local list = arguments.named("group", ids, "group_id")
    return function(operation)
      operation:run(DELETE, list)
      return items.results(list)
    end
  end,
}
groups.calls.delete_group = items.singular(groups.calls.delete_groups, "group")

return groups
