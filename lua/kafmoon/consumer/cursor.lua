-- The loops that a script writes: over `consumer:records()`, and over a batch from `poll`.
--
-- Most steps only compare and increment an index, so the script's loop compiles to one trace in
-- which the record is never allocated. Each tick of a coarse clock lets the network and the
-- heartbeats run; anything that must be noticed sooner sets `limit` to 0.
local Record = require "kafmoon.batch.record"
local errors = require "kafmoon.errors"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"

local setmetatable, now, tick = setmetatable, runtime.now, native.km_tick

---@class kafmoon.Cursor
---@field delivery kafmoon.Delivery
---@field handout? kafmoon.Handout
---@field number integer of the slice that it is in
---@field segment? kafmoon.Segment
---@field index integer of the next record
---@field limit integer steps below this index need no checks
---@field last integer where the slice ends
---@field holding boolean the script has the record before `index`, and has not come back
---@field disturbed boolean
---@field timeout? number of `records()`
---@field ended? boolean

local cursors = {}

---@param delivery kafmoon.Delivery
local function keep_alive(delivery)
  if tick() == delivery.tick then return end
  delivery.seen_at = now()
  runtime.breathe()
  delivery.tick = tick()
end

---One look for a batch. Returns a batch, or true if no more will come, or nil and perhaps an error.
---@param delivery kafmoon.Delivery
---@param streaming boolean
---@return kafmoon.Handout|true|nil
---@return kafmoon.Error?
local function attempt(delivery, streaming)
  local engine = delivery.engine
  if engine.closed then return true end
  delivery:retire()
  if delivery.stopping then
    delivery.stopping = false
    return true
  end
  local err = engine:take_error()
  if err or delivery.holds > 0 then return nil, err end
  local handout, failure = delivery:take(streaming)
  return handout or (not failure and engine:at_end()) or nil, failure
end

---Waits for a batch. Returns as `attempt` does; nothing at all means that the time is up.
---@param delivery kafmoon.Delivery
---@param streaming boolean
---@param deadline number
---@return kafmoon.Handout|true|nil
---@return kafmoon.Error?
function cursors.next_batch(delivery, streaming, deadline)
  local looked = false
  keep_alive(delivery)
  while true do
    local result, err = runtime.shield(attempt, delivery, streaming)
    if result or err then return result, err end
    if now() < deadline then
      local _, failure = delivery.engine.changed:wait(deadline)
      if failure and failure.name ~= "WAIT_TIMED_OUT" then return nil, failure end
    elseif looked then
      return nil
    else
      runtime.breathe()
    end
    looked, delivery.seen_at = true, now()
  end
end

---Moves to the next record that may be handed out, if the batch has one.
---@param cursor kafmoon.Cursor
---@return boolean
local function find_record(cursor)
  local handout = cursor.handout --[[@as kafmoon.Handout]]
  local is_open = cursor.delivery.open == handout
  cursor.disturbed = not is_open -- nobody tells a closed batch, so it checks at each record
  while true do
    local slice = handout.slices[cursor.number]
    if slice and cursor.index < slice.last then
      local partition = slice.partition
      if is_open and slice.version == partition.version then return true end
      if not is_open and not partition.revoked then return true end
    end
    slice = handout.slices[cursor.number + 1]
    if not slice then
      cursor.index = cursor.last
      return false
    end
    cursor.number, cursor.segment = cursor.number + 1, slice.segment
    cursor.index, cursor.last = slice.first, slice.last
  end
end

---@param cursor kafmoon.Cursor
---@param handout kafmoon.Handout
local function attach(cursor, handout)
  cursor.handout, cursor.number, cursor.index, cursor.last = handout, 0, 0, 0
  cursor.disturbed = false
  if cursor.delivery.open == handout then handout.cursor = cursor end
end

---@param cursor kafmoon.Cursor
local function check_not_displaced(cursor)
  local handout, delivery = cursor.handout, cursor.delivery
  if not handout or handout.cursor ~= cursor then return end
  if delivery.open == handout or delivery.engine.closed then return end
  local message = "records() or poll() was called again while this loop was under way; "
    .. "a consumer serves one loop at a time"
  error(errors.new("INVALID_STATE", message))
end

---@param cursor kafmoon.Cursor
---@return boolean found
local function turn_in_batch(cursor)
  local handout, delivery = cursor.handout, cursor.delivery
  ---@cast handout -nil
  if handout.cursor == cursor and handout.cut then return false end
  if runtime.shield(find_record, cursor) then return true end
  if handout.starts then runtime.shield(delivery.finish_aside, delivery, handout) end
  return false
end

---@param cursor kafmoon.Cursor
---@return boolean found
local function turn_in_stream(cursor)
  if cursor.handout and not cursor.disturbed and runtime.shield(find_record, cursor) then
    return true
  end
  repeat
    cursor.handout = nil
    local handout, err = cursors.next_batch(cursor.delivery, true, now() + cursor.timeout)
    if err then error(err) end
    if type(handout) ~= "table" then return false end
    runtime.shield(attach, cursor, handout)
  until runtime.shield(find_record, cursor)
  return true
end

---@param cursor kafmoon.Cursor
---@return boolean found
local function turn(cursor)
  if cursor.ended then return false end
  check_not_displaced(cursor)
  local found = (cursor.timeout and turn_in_stream or turn_in_batch)(cursor)
  if not found then
    cursor.ended, cursor.disturbed = true, true
  end
  return found
end

---@param cursor kafmoon.Cursor
---@param _ kafmoon.Consumer so that the iterator keeps it from being collected and closed
---@return kafmoon.Record?
local function checked_step(cursor, _)
  cursor.holding = false
  keep_alive(cursor.delivery)
  if (cursor.disturbed or cursor.index >= cursor.last) and not turn(cursor) then return nil end
  local index = cursor.index
  cursor.holding = true -- first, so that Ctrl-C here repeats a record rather than skips one
  cursor.index = index + 1
  cursor.limit = cursor.disturbed and 0 or cursor.last
  return setmetatable({ cursor.segment, index }, Record)
end

---@param cursor kafmoon.Cursor
---@param consumer kafmoon.Consumer
---@return fun(): kafmoon.Record?
local function stepper(cursor, consumer)
  return function()
    local index = cursor.index
    if index >= cursor.limit or tick() ~= cursor.delivery.tick then
      return checked_step(cursor, consumer)
    end
    cursor.index = index + 1
    return setmetatable({ cursor.segment, index }, Record)
  end
end

-- LuaJIT ties a trace to one closure until it has seen a few of the kind. A script's loop that was
-- tied to its first batch would leave its trace at every record of the others.
for _ = 1, 4 do
  stepper({} --[[@as any]], {} --[[@as any]])
end

---An iterator over one batch or, given a timeout instead, over batch after batch.
---@param delivery kafmoon.Delivery
---@param consumer kafmoon.Consumer
---@param handout? kafmoon.Handout
---@param timeout? number
---@return fun(): kafmoon.Record?
function cursors.iterator(delivery, consumer, handout, timeout)
  ---@type kafmoon.Cursor
  local cursor = {
    delivery = delivery,
    timeout = timeout,
    number = 0,
    index = 0,
    limit = 0,
    last = 0,
    holding = false,
    disturbed = false,
  }
  if handout then runtime.shield(attach, cursor, handout) end
  return stepper(cursor, consumer)
end

return cursors
