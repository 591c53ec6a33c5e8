-- Takes each partition through the look-ups that come before fetching: its committed offset, its
-- end, the offset that a seek means, and a check for truncation. Partitions that need the same
-- step from the same broker share a request, and no broker holds up another.
local errors = require "kafmoon.errors"
local offsets = require "kafmoon.consumer.offsets"
local runtime = require "kafmoon.runtime"

---@class kafmoon.Positions
---@field engine kafmoon.ConsumerEngine
---@field pending table<kafmoon.Partition, true>
---@field scheduled boolean
---@field under_way integer requests
local Positions = {}
Positions.__index = Positions

local RESET_TARGETS = { earliest = "beginning", latest = "end" }

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Positions
function Positions.new(engine)
  return setmetatable(
    { engine = engine, pending = {}, scheduled = false, under_way = 0 },
    Positions
  )
end

---Applies `auto_offset_reset`. Returns false if that is `none`.
---@param partition kafmoon.Partition
---@return boolean
function Positions:reset(partition)
  local target = RESET_TARGETS[self.engine.options.auto_offset_reset]
  if not target then return false end
  partition.end_offset = nil
  self.engine.assignment:seek(partition, target)
  return true
end

---@class kafmoon.PositionStep
---@field api string
---@field ask fun(engine: kafmoon.ConsumerEngine, node: integer, all: kafmoon.Partition[]): table[]
---@field apply fun(engine: kafmoon.ConsumerEngine, one: kafmoon.Partition, answer: table)

---@type kafmoon.PositionStep
local FIND_COMMITTED = {
  api = "OffsetFetch",
  ask = function(engine, _, partitions)
    if engine.options.group_id then return offsets.committed(engine, partitions) end
    local none = {}
    for i = 1, #partitions do
      none[i] = { offset = -1 }
    end
    return none
  end,
  apply = function(engine, partition, answer)
    if answer.offset >= 0 then
      partition.committed = answer.offset
      engine.assignment:seek(partition, answer.offset, answer.epoch)
    elseif partition.fallback then
      engine.assignment:seek(partition, partition.fallback)
    elseif not engine.positions:reset(partition) then
      local message = partition.key .. " has no committed offset, and auto_offset_reset is none"
      engine.assignment:report(partition, errors.new("NO_OFFSET", message))
    end
  end,
}

---@type kafmoon.PositionStep
local FIND_END = {
  api = "ListOffsets",
  ask = function(engine, node, partitions)
    return offsets.list(engine, node, partitions, offsets.latest)
  end,
  apply = function(engine, partition, answer)
    local target, log_end = partition.target, answer.offset
    if engine.options.stop_at_end then
      partition.end_offset = partition.end_offset or log_end
      log_end = partition.end_offset
    end
    if target == "end" then return engine.assignment:seek(partition, assert(log_end)) end
    if type(target) == "table" then
      partition.target =
        { last = target.last, timestamp_ms = target.timestamp_ms, log_end = log_end }
    end
  end,
}

---@type kafmoon.PositionStep
local FIND_START = {
  api = "ListOffsets",
  ask = function(engine, node, partitions)
    return offsets.list(engine, node, partitions, function(partition)
      local target = partition.target
      return type(target) == "table" and target.timestamp_ms or offsets.EARLIEST
    end)
  end,
  apply = function(engine, partition, answer)
    local target, offset = partition.target, answer.offset
    if type(target) == "table" then
      if offset < 0 then offset = target.log_end end
      if target.last then offset = math.max(offset, target.log_end - target.last) end
    end
    engine.assignment:seek(partition, math.max(offset, 0))
  end,
}

---@type kafmoon.PositionStep
local VERIFY = {
  api = "OffsetForLeaderEpoch",
  ask = offsets.epoch_ends,
  apply = function(engine, partition, answer)
    local cut, position = answer.offset, partition.position
    if cut >= partition.fetch_offset then
      partition.unverified = false
    elseif cut >= position then -- only what was fetched ahead is gone
      partition:drop_fetched()
      partition.unverified, partition.end_offset = false, nil
    else
      local where = cut >= 0 and ("at offset %d"):format(cut) or "at an unknown offset"
      local message = ("the log of %s was truncated %s, below the position %d"):format(
        partition.key,
        where,
        position
      )
      if engine.options.auto_offset_reset == "none" then
        partition:drop_fetched()
        local fields = { offset = position, next_offset = cut >= 0 and cut or nil }
        return engine.assignment:report(partition, errors.new("LOG_TRUNCATED", message, fields))
      end
      engine:log("warn", message)
      if cut < 0 then
        engine.positions:reset(partition)
        return
      end
      -- Records below the cut that are handed out but unfinished come again.
      engine.delivery:count_finished()
      partition.end_offset = nil
      engine.assignment:seek(partition, math.min(cut, (partition:committable())))
    end
  end,
}

---@param partition kafmoon.Partition
---@return kafmoon.PositionStep? nil once it can be fetched
function Positions:next_step(partition)
  local target = partition.target
  if target == "committed" then return FIND_COMMITTED end
  if not (target or partition.position) then return nil end -- no longer assigned
  local needs_end = target == "end" or (type(target) == "table" and not target.log_end)
  if needs_end or (self.engine.options.stop_at_end and not partition.end_offset) then
    return FIND_END
  end
  if target then return FIND_START end
  -- Nothing can be lost under the leader that wrote it.
  if partition.unverified and partition.leader_epoch > partition.fetch_epoch then return VERIFY end
end

---@param self kafmoon.Positions
---@param lookup { step: kafmoon.PositionStep, node: integer, [integer]: kafmoon.Partition }
local function run(self, lookup)
  local engine, step, partitions = self.engine, lookup.step, {}
  for _, partition in ipairs(lookup) do
    if partition.lookup == lookup then partitions[#partitions + 1] = partition end
  end
  local answers = partitions[1] and step.ask(engine, lookup.node, partitions) or {}
  self.under_way = self.under_way - 1
  for i, answer in ipairs(answers) do
    local partition, err = partitions[i], answer.error
    if partition.lookup == lookup then
      partition.lookup = nil
      if not err then
        partition.failures = 0
        step.apply(engine, partition, answer)
      elseif step == VERIFY and err.name == "UNSUPPORTED_VERSION" then
        partition.unverified = false
      else
        engine.assignment:retry(partition, step.api, err)
      end
      engine.assignment:update(partition)
    end
  end
  engine.changed:notify()
end

---@param self kafmoon.Positions
local function start_lookups(self)
  local pending, lookups = self.pending, {}
  self.pending, self.scheduled = {}, false
  for partition in pairs(pending) do
    local idle = not (partition.lookup or partition.resting or partition.halted)
    local step = idle and self:next_step(partition)
    local node = step == FIND_COMMITTED and 0 or partition.leader
    if step and node >= 0 then
      lookups[step] = lookups[step] or {}
      local lookup = lookups[step][node]
      if not lookup then
        lookup = { step = step, node = node }
        lookups[step][node], self.under_way = lookup, self.under_way + 1
        runtime.workflow("consumer offsets", run, self, lookup)
      end
      lookup[#lookup + 1], partition.lookup = partition, lookup
    end
  end
end

---@param partition kafmoon.Partition
function Positions:update(partition)
  if not self:next_step(partition) then return end
  self.pending[partition] = true
  if self.scheduled then return end
  self.scheduled = true
  runtime.defer(start_lookups, self)
end

return Positions
