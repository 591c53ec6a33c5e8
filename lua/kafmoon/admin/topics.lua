-- Admin calls that create, grow and delete topics.
local arguments = require "kafmoon.admin.arguments"
local configs = require "kafmoon.admin.configs"
local items = require "kafmoon.admin.items"
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"
local propagation = require "kafmoon.admin.propagation"
local protocol = require "kafmoon.protocol"

---@type table<string, kafmoon.admin.Call>
local calls = {}

local SHAPE = {
  partitions = "count",
  replication_factor = "factor",
  assignments = "assignments",
  configs = "table",
}
local TOPIC_FIELDS = arguments.merge(SHAPE, { name = "name" })

---@param entry table
---@return string?
local function id_of(entry)
  return entry.topic_id ~= protocol.ZERO_UUID and entry.topic_id or nil
end

---@param assignments integer[][]?
---@return table[]
local function replica_lists(assignments)
  return items.map(assignments or {}, function(replicas, i)
    return { partition_index = i - 1, broker_ids = replicas }
  end)
end

---@param given string|table
---@param options table
---@return table entry for the request
local function new_topic(given, options)
  if type(given) ~= "table" then given = { name = given } end
  arguments.fields("topic field", given, TOPIC_FIELDS, { "name" })
  local topic = arguments.merge(options, given)
  if topic.assignments and (topic.partitions or topic.replication_factor) then
    misuse.raise("assignments already give the partitions and the replication factor")
  end
  return {
    name = topic.name,
    num_partitions = topic.partitions or -1,
    replication_factor = topic.replication_factor or -1,
    assignments = replica_lists(topic.assignments),
    configs = configs.settings(topic.configs or {}),
  }
end

calls.create_topics = {
  arguments = 1,
  options = arguments.merge(SHAPE, { if_not_exists = "boolean", validate_only = "boolean" }),
  prepare = function(options, given)
    arguments.check("the topics", given, "list")
    local wanted = items.map(given, function(topic)
      return new_topic(topic, options)
    end)
    local topics = arguments.named("topic", items.pluck(wanted, "name"), "name")
    return function(operation)
      operation:run({
        api = "CreateTopics",
        action = "create topic",
        to = "controller",
        changes = not options.validate_only,
        unsafe = not options.if_not_exists and not options.validate_only,
        accept = { TOPIC_ALREADY_EXISTS = options.if_not_exists },
        body = function(list)
          return {
            topics = items.match(list, "name", wanted),
            timeout_ms = operation:broker_timeout_ms(),
            validate_only = options.validate_only,
          }
        end,
        entries = function(response, list)
          return items.match(list, "name", response.topics)
        end,
        fill = function(topic, entry)
          topic.created = entry.error_code == 0 and not options.validate_only
          topic.id = topic.created and id_of(entry) or nil
        end,
      }, topics)
      if not options.validate_only then
        propagation.await_writable(operation, items.healthy(topics), "created")
      end
      return items.results(topics)
    end
  end,
}
calls.create_topic = items.singular(calls.create_topics, "topic")

calls.delete_topics = {
  arguments = 1,
  options = { if_exists = "boolean" },
  prepare = function(options, names)
    local topics, ids = arguments.named("topic", names, "name"), {}
    return function(operation)
      operation:run({
        api = "DeleteTopics",
        action = "delete topic",
        to = "controller",
        unsafe = true, -- a second attempt could delete a topic that was created meanwhile
        accept = { UNKNOWN_TOPIC_OR_PARTITION = options.if_exists },
        body = function(list)
          local timeout_ms = operation:broker_timeout_ms()
          return { topics = list, topic_names = items.pluck(list, "name"), timeout_ms = timeout_ms }
        end,
        entries = function(response, list)
          return items.match(list, "name", response.responses)
        end,
        fill = function(topic, entry)
          topic.deleted, ids[topic] = entry.error_code == 0, id_of(entry)
        end,
      }, topics)
      local deleted = items.filter(topics, function(topic)
        return topic.deleted
      end)
      propagation.await_gone(operation, deleted, ids)
      return items.results(topics)
    end
  end,
}
calls.delete_topic = items.singular(calls.delete_topics, "topic")

calls.add_partitions = {
  arguments = 1,
  options = { total = "count", assignments = "assignments", validate_only = "boolean" },
  prepare = function(options, name)
    arguments.check("the topic", name, "name")
    if not options.total then
      misuse.raise("give the new number of partitions, as { total = n }")
    end
    local assignments = options.assignments and replica_lists(options.assignments) or null
    return function(operation)
      local topic = { name = name, partition_count = options.total }
      operation:run({
        api = "CreatePartitions",
        action = "add partitions to topic",
        to = "controller",
        unsafe = not options.validate_only,
        body = function()
          return {
            topics = { { name = name, count = options.total, assignments = assignments } },
            timeout_ms = operation:broker_timeout_ms(),
            validate_only = options.validate_only,
          }
        end,
        entries = function(response)
          return response.results
        end,
      }, { topic })
      if not options.validate_only then
        propagation.await_writable(operation, items.healthy { topic }, "given more partitions")
      end
      return items.results({ topic }, true)
    end
  end,
}

return { calls = calls }
