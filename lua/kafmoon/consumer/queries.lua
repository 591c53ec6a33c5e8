-- What a script can ask about offsets. Each waits in the caller, and tries until its deadline.
local errors = require "kafmoon.errors"
local offsets = require "kafmoon.consumer.offsets"
local runtime = require "kafmoon.runtime"
local topic_lists = require "kafmoon.consumer.topic_lists"

local queries = {}

---@param engine kafmoon.ConsumerEngine
---@param api string
---@param deadline number
---@param attempt fun(): any, kafmoon.Error?
---@return any
---@return kafmoon.Error?
local function persist(engine, api, deadline, attempt)
  local failing = { failures = 0 }
  while true do
    local result, err = attempt()
    if not err then return result end
    local delay = not engine.closed and engine:retry_delay(failing, api, err)
    if not delay or runtime.now() + delay >= deadline then return nil, err end
    runtime.shield(engine.core.metadata.refresh, engine.core.metadata)
    runtime.sleep(delay)
  end
end

---Waits until a subscription has its partitions, and then until `lacking` finds nothing lacking.
---@param engine kafmoon.ConsumerEngine
---@param deadline number
---@param lacking fun(): string?, kafmoon.Error?
---@return kafmoon.Error?
local function await(engine, deadline, lacking)
  while true do
    if engine.failure then return engine.failure end
    local sharer = engine.member or engine.solo
    ---@type string?, kafmoon.Error?
    local what, err = "the partitions", nil
    if not sharer or sharer:has_share() or next(engine.assignment.topics) then
      what, err = lacking()
    end
    if not what then return err end
    if engine.closed then return errors.new("CLOSED", "the consumer has been closed") end
    if engine.reported[1] then return engine:take_error() end
    local _, failure = engine.changed:wait(deadline)
    if failure and failure.name ~= "WAIT_TIMED_OUT" then return failure end
    if failure then
      local cause = engine.last_error or engine.core.metadata.last_error
      return errors.new(failure.code, "still waiting for " .. what, { cause = cause })
    end
  end
end

---@param partition kafmoon.Partition
---@return string? lacking
---@return kafmoon.Error?
local function lacks_position(partition)
  if partition.position then return nil end
  if partition.head and partition.head.error then return nil, partition.head.error end
  return "the position of " .. partition.key
end

---@param engine kafmoon.ConsumerEngine
---@param wanted kafmoon.TopicPartition
---@param deadline number
---@return number?
---@return kafmoon.Error?
function queries.position(engine, wanted, deadline)
  local partitions
  local err = await(engine, deadline, function()
    local failure
    partitions, failure = engine.assignment:select { wanted }
    if not partitions then return nil, failure end
    return lacks_position(partitions[1])
  end)
  if err then return nil, err end
  return engine.delivery:position(partitions[1])
end

---@param engine kafmoon.ConsumerEngine
---@param wanted kafmoon.TopicPartition
---@param deadline number
---@return number? offset nil alone if nothing is committed
---@return kafmoon.Error?
function queries.committed(engine, wanted, deadline)
  return persist(engine, "OffsetFetch", deadline, function()
    local answer = offsets.committed(engine, { wanted }, deadline)[1]
    return not answer.error and answer.offset >= 0 and answer.offset or nil, answer.error
  end)
end

---@param engine kafmoon.ConsumerEngine
---@param partitions kafmoon.Partition[]
---@param deadline number
---@return table<kafmoon.Partition, number>?
---@return kafmoon.Error?
local function end_offsets(engine, partitions, deadline)
  local by_leader, ends = {}, {}
  for _, partition in ipairs(partitions) do
    if partition.leader < 0 then
      local message = partition.key .. " has no leader"
      return nil,
        errors.new("LEADER_NOT_AVAILABLE", message, { cause = engine.core.metadata.last_error })
    end
    by_leader[partition.leader] = by_leader[partition.leader] or {}
    table.insert(by_leader[partition.leader], partition)
  end
  for leader, led in pairs(by_leader) do
    for i, answer in ipairs(offsets.list(engine, leader, led, offsets.latest, deadline)) do
      if answer.error then return nil, answer.error end
      ends[led[i]] = answer.offset
    end
  end
  return ends
end

---@class kafmoon.PartitionLag
---@field topic string
---@field partition integer
---@field position number
---@field end_offset number
---@field lag number

---@class kafmoon.ConsumerLag
---@field total number
---@field [integer] kafmoon.PartitionLag

---@param engine kafmoon.ConsumerEngine
---@param deadline number
---@return kafmoon.ConsumerLag?
---@return kafmoon.Error?
function queries.lag(engine, deadline)
  local partitions, positions
  local err = await(engine, deadline, function()
    partitions, positions = engine.assignment:list(), {}
    for _, partition in ipairs(partitions) do
      if not partition.position then return lacks_position(partition) end
      positions[partition] = engine.delivery:position(partition)
    end
  end)
  if err then return nil, err end
  local ends
  ends, err = persist(engine, "ListOffsets", deadline, function()
    return end_offsets(engine, partitions, deadline)
  end)
  if not ends then return nil, err end

  local lag = { total = 0 }
  for i, partition in ipairs(partitions) do
    local behind = math.max(ends[partition] - positions[partition], 0)
    lag.total = lag.total + behind
    lag[i] = {
      topic = partition.topic,
      partition = partition.partition,
      position = positions[partition],
      end_offset = ends[partition],
      lag = behind,
    }
  end
  table.sort(lag, topic_lists.precedes)
  return lag
end

return queries
