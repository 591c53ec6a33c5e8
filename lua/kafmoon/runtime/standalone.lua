-- The host for scripts: whoever waits outside a task drives the loop.
local Condition = require "kafmoon.runtime.condition"
local Waiter = require "kafmoon.runtime.waiter"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local scheduler = require "kafmoon.runtime.scheduler"
local signals = require "kafmoon.runtime.signals"

local function nothing() end

---@class kafmoon.StandaloneHost: kafmoon.Host
local host = {
  name = "standalone",
  refuse_start = nothing,
  attach = signals.attach,
  kick = nothing,
  enter_workflow = nothing,
  start_thread = scheduler.start_thread,
}

local shield = native.km_signal_shield()

---@param fn function
---@param ... any
---@return any ...
local function raise_shield(fn, ...)
  shield[0] = 1
  return fn(...)
end
-- Compiled code does not notice a Ctrl-C that is already on its way, and would carry it inside.
jit.off(raise_shield)

---@param ok boolean
---@param ... any
---@return any ...
local function lower_shield(ok, ...)
  shield[0] = 0
  if not ok then error((...), 0) end
  return ...
end

function host.shield(fn, ...)
  if shield[0] > 0 then return fn(...) end
  return lower_shield(pcall(raise_shield, fn, ...))
end

---@param waiter kafmoon.Waiter
local function turn(waiter)
  if scheduler.has_work() then scheduler.run(false) end
  if waiter.outcome or not scheduler.start() then return end
  local idle = not scheduler.has_work()
  if idle and loop.active == 0 and not signals.any_caught() then return waiter:wake("deadlock") end
  native.km_loop_run(loop.pointer, idle)
  scheduler.run(true)
end

---@param condition kafmoon.Condition
---@param deadline number
---@return kafmoon.Outcome
local function drive(condition, deadline)
  local waiter = Waiter.new(condition, deadline, false)
  while not waiter.outcome and not signals.interrupted do
    turn(waiter)
  end
  -- The script may not be back for a while.
  if scheduler.started() then native.km_loop_flush(loop.pointer) end
  if not signals.interrupted then
    return waiter.outcome --[[@as kafmoon.Outcome]]
  end
  waiter:wake("interrupted")
  -- A driver inside a task unwinds too, but it is the main chunk that must hear of it.
  signals.interrupted = scheduler.running ~= false
  return "interrupted"
end

function host.wait(condition, deadline)
  return host.shield(drive, condition, deadline)
end

local never = Condition.new()

function host.breathe()
  if not scheduler.forbidden then never:wait(0) end
end

return host
