-- A subscription without a group: this consumer reads every partition.
local runtime = require "kafmoon.runtime"

---@class kafmoon.Solo
---@field engine kafmoon.ConsumerEngine
---@field stale boolean
---@field working boolean
---@field served? kafmoon.Subscription the one whose first partitions have been assigned
local Solo = {}
Solo.__index = Solo

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Solo
function Solo.new(engine)
  return setmetatable({ engine = engine, stale = false, working = false }, Solo)
end

---@param subscription kafmoon.Subscription
---@return kafmoon.TopicPartition[]
function Solo:wanted(subscription)
  local engine, wanted = self.engine, {}
  for _, name in ipairs(subscription.names) do
    local topic = engine.core.metadata.topics[name]
    for index = 0, (topic and topic.partition_count or 0) - 1 do
      wanted[#wanted + 1] = { topic = name, partition = index }
    end
    if not topic or topic.partition_count == 0 then -- one broker's ignorance costs no positions
      for _, partition in pairs(engine.assignment.topics[name] or {}) do
        wanted[#wanted + 1] = partition
      end
    end
  end
  return wanted
end

---@param self kafmoon.Solo
local function reconcile(self)
  local engine = self.engine
  while self.stale and engine.subscription.answered and not engine.closed do
    self.stale = false
    local subscription = engine.subscription --[[@as kafmoon.Subscription]]
    local gained, surplus = engine.assignment:compare(self:wanted(subscription))
    engine.ownership:revoke(surplus)
    -- A partition that appears later holds nothing but new records.
    local start = self.served == subscription and "beginning" or subscription.start
    self.served = subscription
    engine.ownership:gain(gained, start)
  end
  self.working = false
  engine.changed:notify()
end

---The subscription or the metadata has changed.
function Solo:reconsider()
  self.stale = true
  if self.working then return end
  self.working = true
  runtime.workflow("consumer subscription", reconcile, self)
end

---@return boolean
function Solo:has_share()
  return self:is_settled()
end

---Whether the assignment is what the subscription calls for.
---@return boolean
function Solo:is_settled()
  return self.served == self.engine.subscription
end

return Solo
