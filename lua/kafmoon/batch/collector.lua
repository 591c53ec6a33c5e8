-- Frees a segment's C memory once no record refers to it.
--
-- A finalizer for each would also run on segments that are still held, when the Lua state closes,
-- and scripts read records after that: in the flush at exit. So segments are watched weakly.
local ffi = require "ffi"
local native = require "kafmoon.native"

local collector = {}

-- A cycle costs as much as the Lua heap is large, so the garbage allowed grows with the heap.
local LEAST_GARBAGE, GARBAGE_PER_HEAP_BYTE = 22 * 2 ^ 20, 2
local WORK_PER_BYTE = 4

---@type table<ffi.cdata*, kafmoon.Segment>
local watched = setmetatable({}, { __mode = "v" })
---@type table<ffi.cdata*, true>
local allocated = {}
local garbage, armed = 0, false

local arm

local function sweep()
  for pointer in pairs(allocated) do
    if not watched[pointer] then
      allocated[pointer] = nil
      native.km_segment_free(pointer)
    end
  end
  garbage, armed = 0, false
  if next(allocated) then arm() end
end

-- An object that is garbage from birth, so that the sweep follows the next cycle.
function arm()
  ffi.gc(ffi.new("char[1]"), sweep)
  armed = true
end

---Notes bytes that only a collection can free. LuaJIT's collector cannot see them by itself.
---@param bytes number
function collector.charge(bytes)
  garbage = garbage + bytes
  if garbage < LEAST_GARBAGE then return end
  if garbage < collectgarbage("count") * 1024 * GARBAGE_PER_HEAP_BYTE then return end
  if collectgarbage("step", math.ceil(bytes * WORK_PER_BYTE / 1024)) then garbage = 0 end
end

---@param segment kafmoon.Segment
function collector.watch(segment)
  watched[segment.native] = segment
  allocated[segment.native] = true
  if not armed then arm() end
  collector.charge(segment.native.own_memory)
end

return collector
