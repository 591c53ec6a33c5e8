-- Requests with a callback. They are counted, so that the end of a script can wait for them.
local Call = require "kafmoon.client.call"
local protocol = require "kafmoon.protocol"
local runtime = require "kafmoon.runtime"
local tables = require "kafmoon.tables"

---@class kafmoon.RawRequests: kafmoon.Participant
---@field core kafmoon.Core
---@field count integer of those with a callback
---@field ended kafmoon.Condition notified as each of those ends
local Raw = {}
Raw.__index = Raw

-- A request that a task waits for has no way to tell `settle` that it has ended.
local SETTLE_INTERVAL = 0.005

---@param core kafmoon.Core
---@return kafmoon.RawRequests
function Raw.new(core)
  local self = { core = core, count = 0, ended = runtime.condition() }
  self.exit_timeout = core.options.exit_timeout_ms / 1000
  return setmetatable(self, Raw)
end

---@param callback? function
---@param response? table
---@param err? kafmoon.Error
---@param call kafmoon.Call
local function on_done(callback, response, err, call)
  local self = assert(call.how.owner)
  self.count = self.count - 1
  if self.count == 0 then runtime.leave_exit(self) end
  if callback then
    runtime.callback(callback, response, err)
  elseif err then
    self.core:log("error", "a request with no callback failed: " .. err)
  end
  self.ended:notify()
end

---@param call kafmoon.Call
---@return kafmoon.Error? refusal
local function offer(call)
  call.deferring = true
  local err = call.core.router:route(call)
  call.deferring = false
  runtime.kick()
  return err
end

---@param self kafmoon.RawRequests
---@param name string
---@param body table
---@param how kafmoon.How
---@param callback? function
---@return kafmoon.Call
---@return kafmoon.Error? refusal
local function begin(self, name, body, how, callback)
  self.count = self.count + 1
  if self.count == 1 then runtime.join_exit(self) end
  local call = Call.new(self.core, assert(protocol.api(name)), body, how, on_done, callback)
  return call, offer(call)
end

---Starts a request. If its queue is full, it waits for room where it can.
---@param name string
---@param body table copied, as it is encoded only once a slot is granted
---@param how kafmoon.How
---@param callback? function
---@return true?
---@return kafmoon.Error?
function Raw:send(name, body, how, callback)
  local call, err = runtime.shield(begin, self, name, tables.copy(body), how, callback)
  while err and err.name == "BUFFER_FULL" and self.core.room:wait(call.deadline) do
    if call.stage == "done" then break end
    err = runtime.shield(offer, call)
  end
  if not err then return true end
  call.deferring = true
  runtime.shield(call.finish, call, nil, err)
  return nil, err
end

---@param why string
function Raw:cancel(why)
  runtime.shield(self.core.cancel_calls, self.core, function(call)
    return call.how.owner == self
  end, "CLOSED", why)
end

---Whether any of the client's raw requests is running, those that tasks wait for included.
---@return boolean
function Raw:running()
  if self.count > 0 or self.core.call_count == 0 then return self.count > 0 end
  for _, call in pairs(self.core.calls) do
    if call and call.how.owner == self then return true end
  end
  return false
end

---Lets them run until the deadline, and then ends those that are left.
---@param deadline number
function Raw:settle(deadline)
  while self:running() and runtime.now() < deadline do
    self.ended:wait(math.min(deadline, runtime.now() + SETTLE_INTERVAL))
  end
  if not self:running() then return end
  self:cancel("ended when the client was closed")
  runtime.sleep_until(0) -- their callbacks run before `close` returns
end

function Raw:exiting() end

function Raw:busy()
  return self.count > 0
end

function Raw:give_up()
  self.core:log("error", ("%d requests had not ended at exit"):format(self.count))
  self:cancel("had not ended at exit")
end

return Raw
