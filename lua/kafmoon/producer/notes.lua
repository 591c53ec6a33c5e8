-- What Lua remembers about single records, by batch id and index. A plain `send` has nothing here.

---For a record that someone follows. It becomes the result that they are given.
---@class kafmoon.Note: kafmoon.PlainRecord
---@field on_delivery? fun(record: kafmoon.Note, err: kafmoon.Error?)
---@field waiter? kafmoon.SendWaiter
---@field error? kafmoon.Error

---A call of send_sync or send_batch.
---@class kafmoon.SendWaiter
---@field condition table
---@field pending integer
---@field state "sending"|"waiting"|"gone"

---@alias kafmoon.ByRecord table<number, table<integer, any>>

local notes = {}

local NOTE_BYTES = 256

---What a note that waits for `on_delivery` takes from buffer_memory.
---@param note kafmoon.Note
---@return integer
function notes.memory_of(note)
  return NOTE_BYTES + (note.key and #note.key or 0) + (note.value and #note.value or 0)
end

---Ties a value to the record that was added last.
---@param map kafmoon.ByRecord
---@param accumulator any
---@param value any
---@return nil
function notes.attach(map, accumulator, value)
  local id = accumulator.last_batch_id
  local list = map[id]
  if not list then
    list = {}
    map[id] = list
  end
  list[accumulator.last_index] = value
end

---Follows a split.
---@param map kafmoon.ByRecord
---@param batch kafmoon.ProducerBatch
---@param rest kafmoon.ProducerBatch
function notes.divide(map, batch, rest)
  local list, moved = map[batch.id], {}
  if not list then return end
  for index = 0, rest.count - 1 do
    moved[index], list[batch.count + index] = list[batch.count + index], nil
  end
  map[rest.id] = moved
end

return notes
