-- The C loop, and the ids by which its events find Lua objects.
local ffi = require "ffi"
local errors = require "kafmoon.errors"
local native = require "kafmoon.native"

---@class kafmoon.Loop
---@field pointer ffi.cdata*? nil until it is first needed
local loop = {
  objects = {}, ---@type table<integer, any>
  ---How many registered objects may yet wake someone. With none, a wait could never end.
  active = 0,
}

local HANDLERS = {
  [native.KM_EVENT_ALARM] = "on_alarm",
  [native.KM_EVENT_READABLE] = "on_readable",
  [native.KM_EVENT_SIGNAL] = "on_signal",
  [native.KM_EVENT_ACCEPT] = "on_accept",
  [native.KM_EVENT_FRAME] = "on_frame_event",
  [native.KM_EVENT_CLOSED] = "on_closed",
  [native.KM_EVENT_STATE] = "on_state",
  [native.KM_EVENT_VERSIONS] = "on_versions",
  [native.KM_EVENT_GRANT] = "on_grant",
  [native.KM_EVENT_RETURNED] = "on_returned",
  [native.KM_EVENT_REPLY] = "on_reply",
  [native.KM_EVENT_LOST] = "on_lost",
}

local objects, next_event = loop.objects, native.km_loop_next_event
local free_ids, free_count, highest_id = {}, 0, 0

---The error for the system call that has just failed.
---@param action string
---@return kafmoon.Error
function loop.system_error(action)
  local reason = ffi.string(native.km_system_error(ffi.errno()))
  return errors.new("SYSTEM_ERROR", ("cannot %s: %s"):format(action, reason))
end

---Makes a new loop. Whatever was registered belonged to the parent process, and is forgotten.
---@return boolean?
---@return kafmoon.Error?
function loop.create()
  local pointer = native.km_loop_new()
  if pointer == nil then return nil, loop.system_error("create the event loop") end
  for id in pairs(objects) do
    objects[id] = nil
  end
  loop.pointer, loop.active = pointer, 0
  return true
end

---Sets `object.id`. An object with `passive` set never ends a wait by itself.
---@param object table
---@return integer id
function loop.register(object)
  local id
  if free_count > 0 then
    id, free_count = free_ids[free_count], free_count - 1
  else
    highest_id = highest_id + 1
    id = highest_id
  end
  objects[id], object.id = object, id
  if not object.passive then loop.active = loop.active + 1 end
  return id
end

---Frees the id, for which no event may be queued, and clears its alarm.
---@param object table
function loop.release(object)
  local id = object.id --[[@as integer]]
  object.id = false
  if objects[id] ~= object then return end
  native.km_alarm_clear(loop.pointer, id)
  objects[id] = false
  free_count = free_count + 1
  free_ids[free_count] = id
  if not object.passive then loop.active = loop.active - 1 end
end

---Has `object:on_alarm(event)` called at the deadline, registering the object if need be.
---@param object table
---@param deadline number
function loop.set_alarm(object, deadline)
  native.km_alarm_set(loop.pointer, object.id or loop.register(object), deadline)
end

---Hands each waiting event to its object.
function loop.dispatch()
  local event = next_event(loop.pointer)
  while event ~= nil do
    local object = objects[event.target]
    object[HANDLERS[event.type]](object, event)
    event = next_event(loop.pointer)
  end
end

---The bytes that an event carries.
---@param event any
---@return string
function loop.text_of(event)
  local buffer = event.buffer
  return buffer ~= nil and ffi.string(buffer.data, buffer.length) or ""
end

return loop
