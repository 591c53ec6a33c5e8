-- The topics that a script asked for, by name or by pattern, as the metadata changes.
local errors = require "kafmoon.errors"
local tables = require "kafmoon.tables"

---@class kafmoon.WantedTopics
---@field named table<string, true>
---@field pattern? string
---@field start? kafmoon.Place

---@class kafmoon.Subscription
---@field engine kafmoon.ConsumerEngine
---@field pattern? string
---@field start? kafmoon.Place where partitions start if nothing is committed
---@field named table<string, true>
---@field names string[] sorted; replaced, never changed, when a pattern matches other topics
---@field since integer how many metadata requests came before it
---@field answered boolean metadata has come since it was made
local Subscription = {}
Subscription.__index = Subscription

---@param engine kafmoon.ConsumerEngine
---@param wanted kafmoon.WantedTopics
---@return kafmoon.Subscription
function Subscription.new(engine, wanted)
  local metadata, names = engine.core.metadata, tables.sorted_keys(wanted.named)
  if wanted.pattern then metadata:track_all() end
  for _, name in ipairs(names) do
    metadata:track(name, false)
    metadata.refresher:ask_about(name)
  end
  return setmetatable({
    engine = engine,
    named = wanted.named,
    names = names,
    pattern = wanted.pattern,
    start = wanted.start,
    since = metadata.refresher.asked,
    answered = false,
  }, Subscription)
end

---@param name string
---@return boolean
function Subscription:covers(name)
  if not self.pattern then return self.named[name] == true end
  -- Lua finds a fault in a pattern only when matching reaches it.
  local valid, found = pcall(string.find, name, self.pattern)
  if valid then return found ~= nil end
  local message = "the subscription's pattern is not a Lua pattern: " .. found
  self.engine:fail(errors.new("INVALID_CONFIGURATION", message))
  return false
end

function Subscription:match()
  local matching = {}
  for name, topic in pairs(self.engine.core.metadata.topics) do
    local exists = not topic.error or topic.partition_count > 0
    matching[name] = exists and not topic.internal and self:covers(name) or nil
  end
  local names = tables.sorted_keys(matching)
  if table.concat(names, " ") ~= table.concat(self.names, " ") then self.names = names end
end

---Returns whether some topic is still missing.
---@return boolean
function Subscription:on_metadata()
  local engine, missing = self.engine, false
  local metadata = engine.core.metadata
  if self.pattern then
    self.answered = metadata.refresher.all_answered > self.since
    if self.answered then self:match() end
    return false
  end
  self.answered = true
  for _, name in ipairs(self.names) do
    local topic = metadata.topics[name]
    self.answered = self.answered and metadata:interest(name).answered > self.since
    if not topic or topic.partition_count == 0 then
      missing = true
      local err = engine.topic_watch:problem(name)
      if err then engine:report(err) end
    end
  end
  return missing
end

function Subscription:close()
  local metadata = self.engine.core.metadata
  if self.pattern then return metadata:untrack_all() end
  for _, name in ipairs(self.names) do
    metadata:untrack(name)
  end
end

return Subscription
