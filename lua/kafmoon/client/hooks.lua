-- The functions that a client's user has asked to be told by.
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"

---@class kafmoon.Hooks
---@field [string] function[] by event; replaced, never changed, so a hook may remove itself
local Hooks = {}

Hooks.EVENTS = { "state", "request", "sent", "response", "retry", "throttle", "log" }

---@return kafmoon.Hooks
function Hooks.new()
  local hooks = {}
  for _, event in ipairs(Hooks.EVENTS) do
    hooks[event] = {}
  end
  return hooks
end

---@param hooks kafmoon.Hooks
---@param event string
---@param fn function
---@return fun() remove
function Hooks.add(hooks, event, fn)
  if not hooks[event] then misuse.unknown("event", event, Hooks.EVENTS) end
  misuse.check("a hook", fn, "function")
  local function hook(info)
    runtime.protect("a hook", fn, info)
  end
  hooks[event] = { unpack(hooks[event]) }
  table.insert(hooks[event], hook)
  return function()
    local others = {}
    for _, other in ipairs(hooks[event]) do
      if other ~= hook then others[#others + 1] = other end
    end
    hooks[event] = others
  end
end

return Hooks
