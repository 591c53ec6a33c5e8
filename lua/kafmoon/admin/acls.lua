-- Admin calls that create, describe and delete ACLs.
local arguments = require "kafmoon.admin.arguments"
local items = require "kafmoon.admin.items"
local null = require "kafmoon.null"
local text = require "kafmoon.text"

---@type table<string, kafmoon.admin.Call>
local calls = {}

-- Each value's position is its code on the wire.
local NAMES = {
  resource_type = {
    "any",
    "topic",
    "group",
    "cluster",
    "transactional_id",
    "delegation_token",
    "user",
  },
  pattern_type = { "any", "match", "literal", "prefixed" },
  permission = { "any", "deny", "allow" },
  operation = {
    "any",
    "all",
    "read",
    "write",
    "create",
    "delete",
    "alter",
    "describe",
    "cluster_action",
    "describe_configs",
    "alter_configs",
    "idempotent_write",
    "create_tokens",
    "describe_tokens",
    "two_phase_commit",
  },
}

local FILTER_FIELDS = { resource_name = "name", principal = "name", host = "name" }
local ACL_FIELDS = arguments.merge(FILTER_FIELDS, {})
local CODES = {}
for field, names in pairs(NAMES) do
  CODES[field] = {}
  for code, name in ipairs(names) do
    CODES[field][name] = code
  end
  FILTER_FIELDS[field], ACL_FIELDS[field] = CODES[field], arguments.merge(CODES[field], {})
  ACL_FIELDS[field].any, ACL_FIELDS[field].match = nil, nil
end

---@param resource table
---@param rule table
---@return table
local function read_acl(resource, rule)
  return {
    resource_type = NAMES.resource_type[resource.resource_type] or "unknown",
    resource_name = resource.resource_name,
    pattern_type = NAMES.pattern_type[resource.pattern_type] or "unknown",
    principal = rule.principal,
    host = rule.host,
    operation = NAMES.operation[rule.operation] or "unknown",
    permission = NAMES.permission[rule.permission_type] or "unknown",
  }
end

---@param acls table[]
---@return table[]
local function sorted(acls)
  return items.sort(
    acls,
    "resource_type",
    "resource_name",
    "pattern_type",
    "principal",
    "host",
    "operation",
    "permission"
  )
end

---@param given table
---@return table
local function complete_acl(given)
  local defaults = { pattern_type = "literal", permission = "allow", host = "*" }
  defaults.resource_name = given.resource_type == "cluster" and "kafka-cluster" or nil
  local acl = arguments.merge(defaults, given)
  arguments.fields(
    "ACL field",
    acl,
    ACL_FIELDS,
    { "resource_type", "resource_name", "principal", "operation" }
  )
  return acl
end

---@param acl table
---@return table
local function creation(acl)
  return {
    resource_type = CODES.resource_type[acl.resource_type],
    resource_name = acl.resource_name,
    resource_pattern_type = CODES.pattern_type[acl.pattern_type],
    principal = acl.principal,
    host = acl.host,
    operation = CODES.operation[acl.operation],
    permission_type = CODES.permission[acl.permission],
  }
end

---@param given table
---@return table
local function filter_of(given)
  arguments.fields("ACL filter field", given, FILTER_FIELDS)
  return {
    resource_type_filter = CODES.resource_type[given.resource_type or "any"],
    resource_name_filter = given.resource_name or null,
    pattern_type_filter = CODES.pattern_type[given.pattern_type or "any"],
    principal_filter = given.principal or null,
    host_filter = given.host or null,
    operation = CODES.operation[given.operation or "any"],
    permission_type = CODES.permission[given.permission or "any"],
  }
end

---@type kafmoon.admin.Step
local CREATE = {
  api = "CreateAcls",
  action = "create the ACL for",
  changes = true,
  subject = function(acl)
    return ("%s on %s %s"):format(
      text.quote(acl.principal),
      acl.resource_type,
      text.quote(acl.resource_name)
    )
  end,
  body = function(list)
    return { creations = items.map(list, creation) }
  end,
  entries = function(response)
    return response.results
  end,
}

calls.create_acls = {
  arguments = 1,
  prepare = function(_, given)
    local list, single = arguments.one_or_list("an ACL", given)
    local acls = items.map(list, complete_acl)
    return function(operation)
      operation:run(CREATE, acls)
      return items.results(acls, single)
    end
  end,
}

calls.describe_acls = {
  arguments = 1,
  prepare = function(_, given)
    if given ~= nil then arguments.check("the filter", given, "table") end
    local filter = filter_of(given or {})
    return function(operation)
      local response, err = operation:ask {
        api = "DescribeAcls",
        action = "describe ACLs",
        body = function()
          return filter
        end,
      }
      if not response then return nil, err end
      local acls = {}
      for _, resource in ipairs(response.resources) do
        for _, rule in ipairs(resource.acls) do
          acls[#acls + 1] = read_acl(resource, rule)
        end
      end
      return sorted(acls)
    end
  end,
}

calls.delete_acls = {
  arguments = 1,
  prepare = function(_, given)
    local list, single = arguments.one_or_list("a filter", given)
    local filters = {}
    local results = items.map(list, function(filter)
      local result = {}
      filters[result] = filter_of(filter)
      return result
    end)
    return function(operation)
      operation:run({
        api = "DeleteAcls",
        action = "delete ACLs",
        unsafe = true,
        body = function(pending)
          return {
            filters = items.map(pending, function(result)
              return filters[result]
            end),
          }
        end,
        entries = function(response)
          for _, entry in ipairs(response.filter_results) do
            for _, acl in ipairs(entry.matching_acls) do
              if acl.error_code ~= 0 then
                entry.error_code, entry.error_message = acl.error_code, acl.error_message
              end
            end
          end
          return response.filter_results
        end,
        fill = function(result, entry)
          result.deleted = sorted(items.map(entry.matching_acls, function(acl)
            return read_acl(acl, acl)
          end))
        end,
      }, results)
      return items.results(results, single)
    end
  end,
}

return { calls = calls }
