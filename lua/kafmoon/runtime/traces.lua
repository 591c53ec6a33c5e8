-- Discards compiled code from inside a finalizer, where `jit.flush` refuses to.
--
-- In LuaJIT from before August 2023, such as Debian 12's, a compiled `pairs` loop that meets a new
-- type re-enters itself until a side trace is recorded. Nothing is recorded inside a finalizer, so
-- the drain at exit could spin for ever, in our code or in a user's callback.
local ffi = require "ffi"

local traces = {}

-- Bits of `hookmask` in LuaJIT's global state, to which a coroutine's third word points.
local ON_CALL, ON_RETURN, IN_HOOK, IN_FINALIZER = 0x01, 0x02, 0x10, 0x40
local SEARCHED_BYTES = 512

---@param state ffi.cdata*
---@param events string
---@return string
local function snapshot(state, events)
  debug.sethook(tostring, events)
  return ffi.string(state, SEARCHED_BYTES)
end

---Only for the finalizer that runs as the Lua state closes, when no compiled code is on the stack.
---It finds the mask by watching `debug.sethook` change it, so it assumes no offset.
function traces.discard()
  if not ffi.abi("gc64") then return end
  local thread = (rawget(coroutine, "_create") or coroutine.create)(tostring)
  local state = ffi.cast("uint8_t **", tonumber(("%p"):format(thread)))[2]
  local on_call, on_return = snapshot(state, "c"), snapshot(state, "r")
  debug.sethook()
  local idle = IN_FINALIZER + IN_HOOK
  for at = 1, SEARCHED_BYTES do
    if on_call:byte(at) == idle + ON_CALL and on_return:byte(at) == idle + ON_RETURN then
      state[at - 1] = IN_HOOK
      jit.flush()
      state[at - 1] = idle
      return
    end
  end
end

return traces
