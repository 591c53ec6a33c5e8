-- A deadline whose function runs in the dispatcher.
local loop = require "kafmoon.runtime.loop"
local scheduler = require "kafmoon.runtime.scheduler"

---@class kafmoon.Timer
---@field fn fun(arg: any)
---@field arg any
---@field id integer|false set while it runs
local Timer = {}
Timer.__index = Timer

---@param fn fun(arg: any) may not wait
---@param arg? any
---@return kafmoon.Timer
function Timer.new(fn, arg)
  return setmetatable({ fn = fn, arg = arg, id = false }, Timer)
end

---Starts it, or moves it.
---@param deadline number
function Timer:start(deadline)
  if deadline == math.huge then return self:stop() end
  assert(scheduler.start())
  loop.set_alarm(self, deadline)
  scheduler.host.kick()
end

function Timer:stop()
  if self.id then loop.release(self) end
end

function Timer:on_alarm()
  loop.release(self)
  self.fn(self.arg)
end

return Timer
