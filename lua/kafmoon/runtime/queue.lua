-- A first-in, first-out queue of calls with two arguments, which allocates nothing for each.

---@class kafmoon.Queue
---@field first integer
---@field last integer
---@field [integer] any
local Queue = {}
Queue.__index = Queue

local COMPACT_AFTER = 3 * 1024

---@return kafmoon.Queue
function Queue.new()
  return setmetatable({ first = 1, last = 0 }, Queue)
end

---@param fn function
---@param a any
---@param b any
function Queue:push(fn, a, b)
  local last = self.last
  self[last + 1], self[last + 2], self[last + 3] = fn, a, b
  self.last = last + 3
end

---@return function fn
---@return any a
---@return any b
function Queue:pop()
  local first, last = self.first, self.last
  local fn, a, b = self[first], self[first + 1], self[first + 2]
  self[first], self[first + 1], self[first + 2] = false, false, false
  first = first + 3
  if first > last then
    self.first, self.last = 1, 0
  elseif first > COMPACT_AFTER and first > last / 2 then
    for i = first, last do
      self[i - first + 1], self[i] = self[i], false
    end
    self.first, self.last = 1, last - first + 1
  else
    self.first = first
  end
  return fn, a, b
end

function Queue:clear()
  while self.last > 0 do
    self:pop()
  end
end

return Queue
