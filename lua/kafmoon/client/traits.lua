-- What the client must know about an API that its message definitions do not say.

---@class kafmoon.Traits
---@field read_only boolean sending it twice does no harm
---@field throttled_from integer the first version in which the client does the waiting (KIP-219)
---@field wait_field string|false the request's milliseconds of waiting at the broker
---@field blocks boolean it may hold up its connection as a matter of course

local READ_ONLY = {
  ApiVersions = true,
  Fetch = true,
  FindCoordinator = true,
  Heartbeat = true,
  Metadata = true,
  OffsetFetch = true,
  OffsetForLeaderEpoch = true,
}

local THROTTLED_FROM = {
  Produce = 6,
  Fetch = 8,
  ListOffsets = 3,
  Metadata = 6,
  OffsetCommit = 4,
  OffsetFetch = 4,
  FindCoordinator = 2,
  JoinGroup = 3,
  Heartbeat = 2,
  LeaveGroup = 2,
  SyncGroup = 2,
  DescribeGroups = 2,
  ListGroups = 2,
  ApiVersions = 2,
  CreateTopics = 3,
  DeleteTopics = 2,
  DescribeConfigs = 2,
}
local LAST_KEY_BEFORE_KIP_219 = 42

local WAIT_FIELDS = { max_wait_ms = true, rebalance_timeout_ms = true, timeout_ms = true }
-- These name a time that the broker does not spend on the request, or only when it is failing.
local NEVER_WAITS = {
  Produce = true,
  ListOffsets = true,
  ConsumerGroupHeartbeat = true,
  StreamsGroupHeartbeat = true,
}
local BLOCKS = { Fetch = true, ShareFetch = true, JoinGroup = true, SyncGroup = true }

---@param api kafmoon.Api
---@return string|false
local function wait_field(api)
  for _, field in ipairs(NEVER_WAITS[api.name] and {} or api.request) do
    if WAIT_FIELDS[field.name] then return field.name end
  end
  return false
end

---@type table<kafmoon.Api, kafmoon.Traits>
return setmetatable({}, {
  __index = function(known, api)
    local name = api.name
    known[api] = {
      read_only = READ_ONLY[name] or (name:find("Describe") or name:find("^List")) ~= nil,
      throttled_from = THROTTLED_FROM[name] or (api.key <= LAST_KEY_BEFORE_KIP_219 and 1 or 0),
      wait_field = wait_field(api),
      blocks = BLOCKS[name] or false,
    }
    return known[api]
  end,
})
