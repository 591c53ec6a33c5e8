-- Finds where a topic's newest records begin, for `tail` and `consume --last`.
local failure = require "kafmoon.console.failure"

local newest = {}

---@class kafmoon.PartitionRange
---@field topic string
---@field partition integer
---@field start_offset number
---@field end_offset number

---@param session kafmoon.console.Session
---@param selection string|table partitions, as admin calls take them
---@return kafmoon.PartitionRange[]
function newest.ranges(session, selection)
  local admin, ranges = session:admin(), {}
  local starts = failure.check(admin:list_offsets(selection, { at = "earliest" }))
  local partitions = {}
  for i, first in ipairs(starts) do
    partitions[i] = { topic = first.topic, partition = first.partition }
  end
  local isolation = { isolation_level = session.options.isolation_level or "read_committed" }
  for i, last in ipairs(failure.check(admin:list_offsets(partitions, isolation))) do
    ranges[i] = { topic = last.topic, partition = last.partition, end_offset = last.offset }
    ranges[i].start_offset = math.min(starts[i].offset, last.offset)
  end
  return ranges
end

---Calls `visit(record)` for the records from each of these offsets to the end.
---@param session kafmoon.console.Session
---@param assignment table[]
---@param visit fun(record: kafmoon.Record)
function newest.read(session, assignment, visit)
  if not assignment[1] then return end
  local consumer = session:client():consumer {
    stop_at_end = true,
    enable_auto_commit = false,
    auto_offset_reset = "earliest",
    fetch_max_wait_ms = 50,
    retry = require("kafmoon.retry").limit(6),
  }
  local ok, raised = pcall(function()
    failure.check(consumer:assign(assignment))
    for record in consumer:records() do
      visit(record)
    end
  end)
  consumer:close()
  if not ok then error(raised, 0) end
end

---The offsets and times of one partition's last records.
---@class kafmoon.PartitionTail
---@field range kafmoon.PartitionRange
---@field offsets number[]
---@field times number[] never falling, so that the newest records are always a suffix
---@field from number where it was read from

---Compaction and transactions leave gaps, so one that falls short is read from further back.
---@param session kafmoon.console.Session
---@param tails table<integer, kafmoon.PartitionTail>
---@param count integer
local function read_tails(session, tails, count)
  local reach = count
  repeat
    local assignment = {}
    for partition, tail in pairs(tails) do
      local range = tail.range
      if #tail.offsets < count and tail.from > range.start_offset then
        tail.from = math.max(range.start_offset, range.end_offset - reach)
        tail.offsets, tail.times = {}, {}
        table.insert(assignment, { topic = range.topic, partition = partition, offset = tail.from })
      end
    end
    newest.read(session, assignment, function(record)
      local tail = tails[record.partition]
      local i = #tail.offsets + 1
      tail.offsets[i] = record.offset
      tail.times[i] = math.max(tonumber(record.timestamp_ms) or 0, tail.times[i - 1] or -math.huge)
    end)
    reach = reach * 4
  until not assignment[1]
end

---@param tails table<integer, kafmoon.PartitionTail>
---@param count integer
---@return number time of the oldest record that is among the newest
---@return integer ties how many with just that time are among them
local function threshold(tails, count)
  local times = {}
  for _, tail in pairs(tails) do
    local size = #tail.times
    table.move(tail.times, math.max(1, size - count + 1), size, #times + 1, times)
  end
  if #times <= count then return -math.huge, 0 end
  table.sort(times)
  local first, ties = #times - count + 1, 0
  while times[first + ties] == times[first] and ties < count do
    ties = ties + 1
  end
  return times[first] or math.huge, ties
end

---Where to start in each partition so as to read the newest records of them all, by timestamp.
---@param session kafmoon.console.Session
---@param ranges kafmoon.PartitionRange[]
---@param count integer
---@return { topic: string, partition: integer, offset: number }[]
function newest.starts(session, ranges, count)
  local tails, starts = {}, {}
  for _, range in ipairs(ranges) do
    tails[range.partition] = { range = range, offsets = {}, times = {}, from = range.end_offset }
  end
  read_tails(session, tails, count)
  local oldest, ties = threshold(tails, count)
  for i, range in ipairs(ranges) do
    local tail = tails[range.partition]
    local index = #tail.times
    local furthest = math.max(0, index - count)
    while
      index > furthest and (tail.times[index] > oldest or tail.times[index] == oldest and ties > 0)
    do
      if tail.times[index] == oldest then ties = ties - 1 end
      index = index - 1
    end
    local after_older = index > 0 and tail.offsets[index] + 1 or tail.from
    starts[i] = { topic = range.topic, partition = range.partition, offset = after_older }
  end
  return starts
end

return newest
