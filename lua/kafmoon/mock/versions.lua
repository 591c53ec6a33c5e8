-- Which APIs and versions a mock broker offers, and which module answers each.
local misuse = require "kafmoon.misuse"
local protocol = require "kafmoon.protocol"

local versions = {}

local MODULES = {
  ApiVersions = "discovery",
  FindCoordinator = "discovery",
  Metadata = "discovery",
  CreatePartitions = "topics",
  CreateTopics = "topics",
  DeleteTopics = "topics",
  InitProducerId = "produce",
  Produce = "produce",
  Fetch = "fetch",
  ListOffsets = "offsets",
  OffsetForLeaderEpoch = "offsets",
}

---@alias kafmoon.mock.Limits table<string, integer[]|false> low and high, or false for none

---@param name string
---@return kafmoon.Api
function versions.api(name)
  local api = type(name) == "string" and protocol.api(name)
  if not api then misuse.unknown("API", name, protocol.names) end
  return api --[[@as kafmoon.Api]]
end

---@param name string
---@return boolean
function versions.is_served(name)
  return MODULES[name] ~= nil
end

---@param name string
---@return (fun(context: kafmoon.mock.Context, request: table): table)?
function versions.handler(name)
  return MODULES[name] and require("kafmoon.mock.apis." .. MODULES[name])[name]
end

---@param given table for each API its highest version, { low, high }, or false
---@return kafmoon.mock.Limits
function versions.parse(given)
  misuse.check("the versions", given, "table")
  local limits = {}
  for name, limit in pairs(given) do
    local api = versions.api(name)
    if type(limit) == "number" then limit = { math.min(api.min_version, limit), limit } end
    local is_range = type(limit) == "table"
      and type(limit[1]) == "number"
      and type(limit[2]) == "number"
    if limit and not is_range then
      misuse.raise("the versions of %s must be a number, { low, high } or false", name)
    end
    limits[name] = limit
  end
  return limits
end

---An API without a handler is offered once something intercepts it by name.
---@param broker kafmoon.mock.Broker
---@param api kafmoon.Api
---@return integer? low
---@return integer? high
function versions.offered(broker, api)
  local limit = broker.limits[api.name]
  if limit == false then return nil end
  if limit then return limit[1], limit[2] end
  local known = MODULES[api.name] ~= nil
  for _, interceptor in ipairs(broker.cluster.interceptors) do
    known = known or interceptor.api == api.name
  end
  if known then return api.min_version, api.max_version end
end

return versions
