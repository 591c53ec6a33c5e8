-- Finds the error codes in a response of any API, by its message definition.
local errors = require "kafmoon.errors"

local refusal = {}

-- With these the broker may have done the work all the same.
local UNCERTAIN = {
  UNKNOWN_SERVER_ERROR = true,
  REQUEST_TIMED_OUT = true,
  NETWORK_EXCEPTION = true,
  NOT_ENOUGH_REPLICAS_AFTER_APPEND = true,
}

---@class kafmoon.ErrorPlan where a struct holds error codes
---@field codes string[] its own fields
---@field inner { name: string, array: boolean, plan: kafmoon.ErrorPlan }[]
---@field has_partitions boolean so its name is a topic's

---@param fields kafmoon.Field[]
---@return kafmoon.ErrorPlan
local function make_plan(fields)
  local plan = { codes = {}, inner = {}, has_partitions = false }
  for _, field in ipairs(fields) do
    if field.name:find("error_code$") then table.insert(plan.codes, field.name) end
    if field.name:find("partition") then plan.has_partitions = true end
    local inner = field.fields and make_plan(field.fields)
    if inner and (inner.codes[1] or inner.inner[1]) then
      table.insert(plan.inner, { name = field.name, array = field.array, plan = inner })
    end
  end
  return plan
end

---@type table<kafmoon.Api, kafmoon.ErrorPlan>
local plans = {}

---@class kafmoon.ErrorSearch
---@field code? integer the first one found
---@field entry? table the struct that holds it
---@field detail? string
---@field topic? table the struct of its topic
---@field succeeded boolean some item has no error

---@param search kafmoon.ErrorSearch
---@param plan kafmoon.ErrorPlan
---@param value table
---@param topic table?
local function visit(search, plan, value, topic)
  if plan.has_partitions and (value.name or value.topic or value.topic_name or value.topic_id) then
    topic = value
  end
  for _, name in ipairs(plan.codes) do
    local code = value[name] or 0
    if code ~= 0 then
      if search.code then return end
      search.code, search.entry, search.topic = code, value, topic
      search.detail = value[name:gsub("code$", "message")]
      return
    end
  end
  if not plan.inner[1] then search.succeeded = true end
  for _, inner in ipairs(plan.inner) do
    local items = value[inner.name]
    for _, item in ipairs(inner.array and items or { items }) do
      visit(search, inner.plan, item, topic)
    end
  end
end

---The first error in the response, if it has any.
---@param call kafmoon.Call
---@param response table
---@return kafmoon.Error?
function refusal.find(call, response)
  local api = call.api
  plans[api] = plans[api] or make_plan(api.response)
  ---@type kafmoon.ErrorSearch
  local search = { succeeded = false }
  visit(search, plans[api], response)
  local code, entry, holder = search.code, search.entry, search.topic
  if not (code and entry) then return nil end

  local topic = holder and (holder.name or holder.topic or holder.topic_name)
  if holder and (topic or "") == "" then topic = call.core.metadata.topic_names[holder.topic_id] end
  local partition = topic and (entry.partition_index or entry.index or entry.partition)
  local subject = topic or entry.name or entry.group_id or entry.key or entry.resource_name
  local message = ("%s refused %s"):format(call.connection:describe(), api.name)
  if type(subject) == "string" then message = ("%s for %s"):format(message, subject) end
  if partition then message = ("%s, partition %d"):format(message, partition) end
  if (search.detail or "") ~= "" then message = ("%s: %s"):format(message, search.detail) end

  local err = errors.new(code, message, { node = call.node, topic = topic, partition = partition })
  -- A leader that lost its place after appending still says where it put the records.
  local appended = (entry.base_offset or -1) >= 0
  err.maybe_applied = search.succeeded or UNCERTAIN[err.name] or appended
  err.response = response
  return err
end

return refusal
