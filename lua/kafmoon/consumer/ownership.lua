-- Gains and gives up the partitions of a subscription, with the script's callbacks and commits in
-- the right order. All but `lose` wait, and run in a workflow.
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"
local topic_lists = require "kafmoon.consumer.topic_lists"

---@class kafmoon.Ownership
---@field engine kafmoon.ConsumerEngine
---@field calling table<thread, true> the threads that are in a callback
---@field abandoned? kafmoon.Partition one that went with progress that nobody had committed
local Ownership = {}
Ownership.__index = Ownership

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Ownership
function Ownership.new(engine)
  return setmetatable({ engine = engine, calling = {} }, Ownership)
end

---Runs one of the script's callbacks. If it raises, the consumer fails.
---@param name string
---@param partitions kafmoon.TopicPartition[]
---@param deadline number
---@param reason? kafmoon.Error
function Ownership:call(name, partitions, deadline, reason)
  local engine = self.engine
  local callback = engine.options[name]
  if not callback then return end
  local list, thread = topic_lists.plain(partitions), nil
  local ok, err = runtime.await_user(deadline, function()
    thread = coroutine.running()
    self.calling[thread] = true
    callback(list, engine.weak.handle, reason)
  end)
  if thread then self.calling[thread] = nil end
  if not ok then engine:fail(errors.new("CALLBACK_FAILED", name .. " failed", { cause = err })) end
end

---Whether the running code is one of those callbacks.
---@return boolean
function Ownership:is_calling_back()
  return self.calling[coroutine.running()] == true
end

---Stops handing out records, and waits a while for the script to finish those that it has.
function Ownership:hold()
  local delivery = self.engine.delivery
  delivery:hold()
  delivery:await_return(runtime.now() + self.engine.options.rebalance_grace_ms / 1000)
end

---@param partitions kafmoon.Partition[]
function Ownership:remove(partitions)
  local engine = self.engine
  for _, partition in ipairs(partitions) do
    local unclaimed = partition.done ~= partition.claimed or engine.delivery:is_open(partition)
    if unclaimed then self.abandoned = partition end
    partition.revoked = true
    engine.assignment:remove(partition)
  end
end

---@param partitions kafmoon.Partition[]
function Ownership:revoke(partitions)
  if not partitions[1] then return end
  local engine = self.engine
  self:hold()
  if not (engine.closed or partitions[1].revoked) then
    local deadline = runtime.now() + engine.options.max_poll_interval_ms / 1000
    self:call("on_revoke", partitions, deadline)
    if not engine.closed then
      engine.commits:commit_finished(math.min(deadline, runtime.now() + engine.api_timeout))
    end
  end
  if not engine.closed then self:remove(partitions) end -- closing does its own last commit
  engine.delivery:release()
end

---@param items kafmoon.TopicPartition[]
---@param fallback? kafmoon.Place where they start if nothing is committed
function Ownership:gain(items, fallback)
  local engine = self.engine
  if engine.closed or engine.failure then return end
  for _, item in ipairs(items) do
    engine.assignment:add(item.topic, item.partition, fallback)
  end
  if not (items[1] and engine.options.on_assign) then return engine.changed:notify() end
  self:hold()
  local first = engine.assignment:get(items[1].topic, items[1].partition)
  if first and not engine.closed then
    self:call("on_assign", items, runtime.now() + engine.options.max_poll_interval_ms / 1000)
  end
  engine.delivery:release()
end

---Drops every partition at once, without a commit: others may be reading them already.
---@param reason kafmoon.Error
function Ownership:lose(reason)
  local engine = self.engine
  local partitions = engine.assignment:list()
  if not partitions[1] then return end
  engine.delivery:count_finished()
  self:remove(partitions)
  if not engine.options.on_lost then return end
  engine.delivery:hold()
  runtime.workflow("consumer on_lost", function()
    local deadline = runtime.now() + engine.options.max_poll_interval_ms / 1000
    self:call("on_lost", partitions, deadline, reason)
    engine.delivery:release()
  end)
end

return Ownership
