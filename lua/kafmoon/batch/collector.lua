-- Records keep C memory alive until they are collected, and LuaJIT's collector cannot see it. So
-- the collector is driven by the bytes that were left to it.
local collector = {}

-- A cycle costs as much as the Lua heap is large, so the garbage allowed grows with the heap.
local LEAST_GARBAGE, GARBAGE_PER_HEAP_BYTE = 12 * 2 ^ 20, 2
local WORK_PER_BYTE = 4

local garbage = 0

---Notes bytes that only a collection can free.
---@param bytes number
function collector.charge(bytes)
  garbage = garbage + bytes
  if garbage < LEAST_GARBAGE then return end
  if garbage < collectgarbage("count") * 1024 * GARBAGE_PER_HEAP_BYTE then return end
  if collectgarbage("step", math.ceil(bytes * WORK_PER_BYTE / 1024)) then garbage = 0 end
end

return collector
