-- Tells a consumer's parts when metadata comes, and asks again while a topic or leader is missing.
local Partition = require "kafmoon.consumer.partition"
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

---@class kafmoon.TopicWatch
---@field engine kafmoon.ConsumerEngine
---@field metadata kafmoon.Metadata
---@field timer kafmoon.Timer
---@field missing boolean a topic of the subscription does not exist
---@field warned table<string, true>
---@field failures integer
local TopicWatch = {}
TopicWatch.__index = TopicWatch

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.TopicWatch
function TopicWatch.new(engine)
  local metadata = engine.core.metadata
  local self = setmetatable({
    engine = engine,
    metadata = metadata,
    timer = runtime.timer(metadata.refresh, metadata),
    missing = false,
    warned = {},
    failures = 0,
  }, TopicWatch)
  metadata:listen(TopicWatch.on_metadata, self)
  return self
end

---Why a topic or partition cannot be read, unless waiting may put that right.
---@param name string
---@param index? integer
---@return kafmoon.Error?
function TopicWatch:problem(name, index)
  local topic = self.metadata.topics[name]
  if not topic or topic.partitions[index or 0] then return nil end
  if topic.error and topic.error.name ~= "UNKNOWN_TOPIC_OR_PARTITION" then
    return not topic.error.retriable and topic.error or nil
  end
  local what = topic.error and "topic " .. name
    or "partition " .. Partition.key_of(name, index or 0)
  if self.engine.options.stop_at_end then
    return errors.new("UNKNOWN_TOPIC_OR_PARTITION", what .. " does not exist", { topic = name })
  end
  if not self.warned[what] then
    self.engine:log("warn", what .. " does not exist; waiting for it")
  end
  self.warned[what] = true
end

---@param err kafmoon.Error
function TopicWatch:on_failure(err)
  local engine = self.engine
  if engine:retry_delay(self, "Metadata", err) then return self.metadata:refresh() end
  self.failures = 0
  engine:report(err)
  self.timer:start(runtime.now() + engine.error_interval)
end

function TopicWatch:on_metadata()
  local engine, metadata = self.engine, self.metadata
  if engine.closed or engine.failure then return end
  if metadata.last_error then return self:on_failure(metadata.last_error) end
  self.failures = 0
  local subscription, lacking = engine.subscription, false
  if subscription then
    self.missing = subscription:on_metadata()
    lacking = (engine.member or engine.solo):reconsider() or self.missing
  end
  if engine.assignment:on_metadata() or lacking then metadata:refresh() end
  engine.changed:notify()
end

function TopicWatch:stop()
  self.timer:stop()
  self.metadata:unlisten(self)
end

return TopicWatch
