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

---@type kafmoon.Segment[] with holes where one was collected
local watched = setmetatable({}, { __mode = "v" })
---@type ffi.cdata*[] the memory of each
local allocated = {}
local count, garbage, armed, adding = 0, 0, false, false

local arm

local function sweep()
  if adding then return arm() end -- a finalizer can run wherever compiled code is left
  local kept = 0
  for i = 1, count do
    local segment, pointer = watched[i], allocated[i]
    watched[i], allocated[i] = nil, nil
    if segment then
      kept = kept + 1
      watched[kept], allocated[kept] = segment, pointer
    else
      native.km_segment_free(pointer)
    end
  end
  count, garbage, armed = kept, 0, false
  if count > 0 then arm() end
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
  adding = true
  watched[count + 1], allocated[count + 1] = segment, segment.native
  count = count + 1
  adding = false
  if not armed then arm() end
  collector.charge(segment.native.own_memory)
end

return collector
