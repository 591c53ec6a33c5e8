-- Admin calls that read and change the configs of topics, brokers and groups.
local arguments = require "kafmoon.admin.arguments"
local errors = require "kafmoon.errors"
local items = require "kafmoon.admin.items"
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"
local text = require "kafmoon.text"

local configs = {}

---@type table<string, kafmoon.admin.Call>
configs.calls = {}

local RESOURCE_FIELDS =
  { topic = "name", broker = "id_or_default", broker_logger = "id", group = "name" }
local RESOURCE_TYPES = { topic = 2, broker = 4, broker_logger = 8, group = 32 }
local SOURCES = {
  "topic",
  "broker",
  "broker_default",
  "static_broker",
  "default",
  "broker_logger",
  "client_metrics",
  "group",
}
local SET, DELETE = 0, 1
local LIST_OPERATIONS = { append = 2, subtract = 3 }

---A name with a dot is left alone: a listener's name, inside it, may have underscores.
---@param name any
---@return string
local function config_name(name)
  arguments.check("a config's name", name, "name")
  return name:find(".", 1, true) and name or (name:gsub("_", "."))
end

---The value may be a password, so no message shows it.
---@param name string
---@param value any
---@return string
local function config_value(name, value)
  if type(value) == "number" and value % 1 == 0 then
    -- Kafka's "no limit" is 2^63 - 1, which a number rounds up.
    return value == 2 ^ 63 and "9223372036854775807" or ("%.0f"):format(value)
  elseif type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  elseif type(value) ~= "string" or #value >= 2 ^ 15 then
    misuse.raise(
      "config %s must be a number, a boolean or a string of at most 32767 bytes",
      text.quote(name)
    )
  end
  return value
end

---@param given table<string, any>
---@param make fun(name: string, value: any): table
---@return table[]
local function each_config(given, make)
  local list, seen = {}, {}
  for key, value in pairs(given) do
    local name = config_name(key)
    arguments.once("config", seen, name)
    list[#list + 1] = make(name, value)
  end
  return items.sort(list, "name")
end

---@param name string
---@param value any
---@return table
local function setting(name, value)
  return { name = name, config_operation = SET, value = config_value(name, value) }
end

---@param given table<string, any>
---@return { name: string, value: string }[]
function configs.settings(given)
  return each_config(given, setting)
end

---@param name string
---@param value any
---@return table
local function change(name, value)
  if value == null then return { name = name, config_operation = DELETE, value = null } end
  if type(value) ~= "table" then return setting(name, value) end
  local operation, operand = next(value)
  if not LIST_OPERATIONS[operation] or next(value, operation) then
    misuse.raise(
      "a table for config %s must be { append = value } or { subtract = value }",
      text.quote(name)
    )
  end
  return {
    name = name,
    config_operation = LIST_OPERATIONS[operation],
    value = config_value(name, operand),
  }
end

---@param resource table
---@return string kind
---@return string name
local function identify(resource)
  local kind = resource.topic and "topic"
    or resource.group and "group"
    or resource.broker and "broker"
    or "broker_logger"
  return kind, resource.broker == "default" and "" or tostring(resource[kind])
end

---@param resource table
---@return string
local function subject(resource)
  local kind = identify(resource)
  return kind .. " " .. text.quote(resource[kind])
end

---@param given any
---@return table[] resources
---@return boolean single
local function check_resources(given)
  local list, single = arguments.one_or_list("a resource", given)
  local seen = {}
  return items.map(list, function(resource)
    arguments.fields("resource field", resource, RESOURCE_FIELDS)
    if not next(resource) or next(resource, (next(resource))) then
      misuse.raise("a resource has one of topic, broker, broker_logger and group")
    end
    arguments.once("resource", seen, subject(resource))
    return arguments.merge(resource, {})
  end),
    single
end

---@param step table the API, the action and what else differs
---@param validate_only boolean?
---@param more fun(resource: table): table the other fields of a resource in the request
---@return kafmoon.admin.Step
local function resource_step(step, validate_only, more)
  return arguments.merge(step, {
    subject = subject,
    to = function(resource) -- a broker alone knows, and can check, its own configs
      return tonumber(resource.broker) or resource.broker_logger
    end,
    body = function(list)
      local resources = items.map(list, function(resource)
        local kind, name = identify(resource)
        return arguments.merge(
          more(resource),
          { resource_type = RESOURCE_TYPES[kind], resource_name = name }
        )
      end)
      return { resources = resources, validate_only = validate_only }
    end,
    entries = function(response, list)
      local by_key = {}
      for _, entry in ipairs(response.results or response.responses) do
        by_key[entry.resource_type .. " " .. entry.resource_name] = entry
      end
      return items.map(list, function(resource)
        local kind, name = identify(resource)
        return by_key[RESOURCE_TYPES[kind] .. " " .. name]
      end)
    end,
  })
end

---@param resource table
---@param entry table
local function take_configs(resource, entry)
  resource.configs, resource.entries = {}, {}
  for i, config in ipairs(items.sort(entry.configs, "name")) do
    local source = SOURCES[config.config_source] or "unknown"
    resource.configs[config.name] = config.value
    resource.entries[i] = {
      name = config.name,
      value = config.value,
      source = source,
      default = source == "default",
      read_only = config.read_only,
      sensitive = config.is_sensitive,
    }
  end
end

---@param operation kafmoon.admin.Operation
---@param resources table[]
---@param names? string[]
local function describe(operation, resources, names)
  local step = { api = "DescribeConfigs", action = "describe the configs of", fill = take_configs }
  operation:run(
    resource_step(step, nil, function()
      return { configuration_keys = names or null }
    end),
    resources
  )
end

configs.calls.describe_configs = {
  arguments = 1,
  options = { names = "names" },
  prepare = function(options, given)
    local resources, single = check_resources(given)
    local names = options.names and items.map(options.names, config_name)
    return function(operation)
      describe(operation, resources, names)
      return items.results(resources, single)
    end
  end,
}

---Every config that a described resource should have of its own after the changes.
---@param resource table
---@param changes table[]
---@return table[]? settings
---@return string? obstacle
local function whole_config(resource, changes)
  local own, values = resource.broker == "default" and "broker_default" or identify(resource), {}
  for _, entry in ipairs(resource.entries) do
    if entry.source == own then values[entry.name] = entry.value or null end
  end
  for _, wanted in ipairs(changes) do
    if wanted.config_operation > DELETE then return nil, "append and subtract" end
    values[wanted.name] = wanted.config_operation == SET and wanted.value or nil
  end
  for name, value in pairs(values) do
    if value == null then return nil, "keeping the hidden value of " .. text.quote(name) end
  end
  return configs.settings(values)
end

---Before Kafka 2.3, a request replaces all of a resource's configs.
---@param operation kafmoon.admin.Operation
---@param resources table[]
---@param changes table[]
---@param validate_only boolean?
local function replace_configs(operation, resources, changes, validate_only)
  describe(operation, resources)
  local settings = {}
  for _, resource in ipairs(items.healthy(resources)) do
    local obstacle
    settings[resource], obstacle = whole_config(resource, changes)
    resource.configs, resource.entries = nil, nil
    if obstacle then
      local message = ("cannot alter the configs of %s: Kafka 2.3 is needed for %s"):format(
        subject(resource),
        obstacle
      )
      resource.error = errors.new("UNSUPPORTED_VERSION", message)
    end
  end
  local step = { api = "AlterConfigs", action = "alter the configs of", changes = true }
  operation:run(
    resource_step(step, validate_only, function(resource)
      return { configs = settings[resource] }
    end),
    resources
  )
end

configs.calls.alter_configs = {
  arguments = 2,
  options = { validate_only = "boolean" },
  prepare = function(options, given, wanted)
    local resources, single = check_resources(given)
    arguments.check("the changes", wanted, "table")
    local changes = each_config(wanted, change)
    return function(operation)
      local step =
        { api = "IncrementalAlterConfigs", action = "alter the configs of", changes = true }
      operation:run(
        resource_step(step, options.validate_only, function()
          return { configs = changes }
        end),
        resources
      )
      local on_old_brokers = items.recover(resources, "UNSUPPORTED_VERSION")
      replace_configs(operation, on_old_brokers, changes, options.validate_only)
      return items.results(resources, single)
    end
  end,
}

return configs
