-- What the cluster can do, as its brokers' ApiVersions replies tell it.
local protocol = require "kafmoon.protocol"

---@alias kafmoon.Versions table<integer, { min_version: integer, max_version: integer }> by API key

---@class kafmoon.Capabilities
---@field caps table<string, integer> the user's `max_api_versions`
---@field known boolean a broker has replied
---@field versions kafmoon.Versions of the one that replied last
---@field features table<string, integer> finalized levels
---@field features_epoch number
local Capabilities = {}
Capabilities.__index = Capabilities

local FIRST_WITH_FEATURES = 3

---@param caps? table<string, integer>
---@return kafmoon.Capabilities
function Capabilities.new(caps)
  local self = { caps = caps or {}, known = false, versions = {}, features = {} }
  self.features_epoch = -1
  return setmetatable(self, Capabilities)
end

---@param response table of ApiVersions
---@return kafmoon.Versions
function Capabilities:learn(response)
  local versions = {}
  for _, range in ipairs(response.api_keys) do
    versions[range.api_key] = range
  end
  for name, cap in pairs(self.caps) do
    local key = assert(protocol.api(name)).key
    local range = versions[key]
    if range then range.max_version = math.min(range.max_version, cap) end
    if range and range.max_version < range.min_version then versions[key] = nil end
  end
  self.known, self.versions = true, versions

  local epoch = tonumber(response.finalized_features_epoch) or -1
  local hidden = (self.caps.ApiVersions or math.huge) < FIRST_WITH_FEATURES
  if epoch >= self.features_epoch and not hidden then
    self.features, self.features_epoch = {}, epoch
    for _, feature in ipairs(response.finalized_features or {}) do
      self.features[feature.name] = feature.max_version_level
    end
  end
  return versions
end

return Capabilities
