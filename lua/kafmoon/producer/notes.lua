-- What Lua remembers about single records, by batch and index. A plain `send` has nothing here.
-- A batch's key is its id negated: positive keys would move between a table's array and its hash,
-- and throw `send` out of its compiled trace.

---For a record that a caller waits for, or whose partition is not known to exist. It becomes the
---caller's result.
---@class kafmoon.Note: kafmoon.Acknowledgement
---@field waiter? kafmoon.SendWaiter

---A call of send_sync or send_batch.
---@class kafmoon.SendWaiter
---@field condition table
---@field pending integer
---@field state "sending"|"waiting"|"gone"

---@alias kafmoon.ByRecord table<number, table<integer, any>>

local notes = {}

---Ties a value to the record that was added last.
---@param map kafmoon.ByRecord
---@param accumulator any
---@param value any
function notes.attach(map, accumulator, value)
  local key = -accumulator.last_batch_id
  local list = map[key]
  if not list then
    list = {}
    map[key] = list
  end
  list[accumulator.last_index] = value
end

---Follows a record that has just been added to another batch.
---@param map kafmoon.ByRecord
---@param from kafmoon.ProducerBatch
---@param index integer
---@param accumulator any
function notes.move(map, from, index, accumulator)
  local list = map[from.key]
  if not list or list[index] == nil then return end
  notes.attach(map, accumulator, list[index])
  list[index] = nil
end

---Follows a split.
---@param map kafmoon.ByRecord
---@param batch kafmoon.ProducerBatch
---@param rest kafmoon.ProducerBatch
function notes.divide(map, batch, rest)
  local list, moved = map[batch.key], {}
  if not list then return end
  for index = 0, rest.count - 1 do
    moved[index], list[batch.count + index] = list[batch.count + index], nil
  end
  map[rest.key] = moved
end

return notes
