-- One request, from `submit` to its only outcome: it is routed, queues for a slot, is encoded and
-- sent, and may go round again under a retry policy.
local buffer = require "string.buffer"
local ffi = require "ffi"
local errors = require "kafmoon.errors"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local refusal = require "kafmoon.client.refusal"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"
local traits = require "kafmoon.client.traits"

---How a request travels. Without a destination it goes to the least loaded broker.
---@class kafmoon.How
---@field node? integer
---@field leader? { [1]: string, [2]: integer }
---@field coordinator? { group?: string, transaction?: string }
---@field controller? boolean
---@field connection? kafmoon.Connection one that is authenticating; the request skips its queue
---@field lane? any requests with the same lane share connections with no others
---@field owner? kafmoon.RawRequests whose raw request it is
---@field internal? boolean the client's own: it goes first, and does not keep the core open
---@field deadline? number
---@field timeout? number
---@field fail_fast? boolean end when a connection attempt fails, instead of waiting for the next
---@field min_version? integer
---@field max_version? integer
---@field check? boolean an error code in the response fails the attempt
---@field retry? kafmoon.Policy
---@field idempotent? boolean
---@field views? boolean `records` point into `call.buffer`, which is valid during `on_done`

---@alias kafmoon.Body table|fun(arg: any, version: integer, call: kafmoon.Call): table?
---@alias kafmoon.OnDone fun(arg: any, response: table?, err: kafmoon.Error?, call: kafmoon.Call)

---@class kafmoon.Call
---@field core kafmoon.Core
---@field api kafmoon.Api
---@field body kafmoon.Body
---@field how kafmoon.How
---@field on_done kafmoon.OnDone
---@field arg any
---@field serial integer
---@field id integer|false
---@field started number
---@field deadline number
---@field attempt integer
---@field stage "routing"|"queued"|"sent"|"pausing"|"done"
---@field ticket ffi.cdata*|false
---@field awaits_event boolean C will name its id again, so the id may not be reused yet
---@field deferring boolean whoever ends it now is not ready for `on_done`
---@field connection kafmoon.Connection|false
---@field node integer?
---@field address string?
---@field version integer?
---@field sent boolean the broker may have received this attempt
---@field buffer ffi.cdata*?
---@field obstacle kafmoon.Error? the latest reason that it is still waiting
---@field parked_at integer? the count of metadata requests when it began to wait for one
---@field expired boolean? it ended at its own deadline
---@field reprieved boolean?
local Call = {}
Call.__index = Call

local NOTICED_LATE, REPRIEVE = native.KM_NOTICED_LATE_MS / 1000, native.KM_REPRIEVE_MS / 1000
local FLEXIBLE, NO_REPLY = native.KM_SEND_FLEXIBLE, native.KM_SEND_NO_REPLY
local PRODUCE_KEY = 0
local LARGEST_KEPT_BUFFER = 4 * 1024 * 1024
local now = runtime.now

---Seconds that the broker may hold the request for.
---@param api kafmoon.Api
---@param body kafmoon.Body
---@return number
local function broker_wait(api, body)
  local field = traits[api].wait_field
  return field and type(body) == "table" and math.max(body[field] or 0, 0) / 1000 or 0
end

---@param core kafmoon.Core
---@param api kafmoon.Api
---@param body kafmoon.Body
---@param how kafmoon.How
---@param on_done kafmoon.OnDone
---@param arg any
---@return kafmoon.Call
function Call.new(core, api, body, how, on_done, arg)
  local started, serial = now(), core.last_serial + 1
  local self = setmetatable({
    core = core,
    api = api,
    body = body,
    how = how,
    on_done = on_done,
    arg = arg,
    serial = serial,
    id = false,
    started = started,
    deadline = how.deadline or started + (how.timeout or core.api_timeout + broker_wait(api, body)),
    attempt = 1,
    stage = "routing",
    ticket = false,
    awaits_event = false,
    deferring = true,
    connection = false,
    node = nil,
    address = nil,
    version = nil,
    sent = false,
    buffer = nil,
  }, Call)
  core.last_serial, core.calls[loop.register(self)] = serial, self
  if not how.internal then core.call_count = core.call_count + 1 end
  if self.deadline < math.huge then loop.set_alarm(self, self.deadline) end
  if core.hooked.request then core:emit("request", { id = serial, api = api.name }) end
  return self
end

---@param self kafmoon.Call
---@param err? kafmoon.Error
local function deliver_error(self, err)
  self.on_done(self.arg, nil, err, self)
end

---@param response? table
---@param err? kafmoon.Error
function Call:finish(response, err)
  if self.stage == "done" then return end
  local core = self.core
  if self.stage == "routing" then core.router:unpark(self) end
  if self.ticket and native.km_ticket_free(self.ticket) ~= 0 then self.awaits_event = false end
  self.stage, self.ticket = "done", false
  core.calls[self.id] = false
  if not self.how.internal then core.call_count = core.call_count - 1 end
  if self.awaits_event then
    native.km_alarm_clear(loop.pointer, self.id)
  else
    loop.release(self)
  end
  if core.users + core.call_count == 0 then runtime.defer(core.close_if_unused, core) end
  if self.deferring then return runtime.defer(deliver_error, self, err) end
  self.on_done(self.arg, response, err, self)
end

---Ends it from outside. A request that was sent cannot be called back, and its reply is dropped.
---@param kind? string of the error
---@param why? string
function Call:cancel(kind, why)
  if self.stage == "done" or self.core.generation ~= runtime.start() then return end
  local message = ("%s %s"):format(self.api.name, why or "was cancelled")
  self.deferring = true
  local err = errors.new(kind or "CANCELLED", message, { node = self.node })
  err.maybe_applied = self.sent or (self.obstacle or err).maybe_applied
  self:finish(nil, err)
end

---@param err? kafmoon.Error
---@param seconds? number
---@param bytes? integer
function Call:announce_outcome(err, seconds, bytes)
  local core, name = self.core, self.api.name
  if err then core.stats:add(self.node, name, "errors", 1) end
  if err and err.name == "TIMED_OUT" then core.stats:add(self.node, name, "timeouts", 1) end
  if not core.hooked.response then return end
  core:emit("response", {
    id = self.serial,
    api = name,
    version = self.version,
    node = self.node,
    address = self.address,
    attempt = self.attempt,
    seconds = seconds or now() - self.started,
    bytes = bytes,
    error = err,
  })
end

---The attempt has failed. The policy, if there is one, says whether another follows.
---@param err kafmoon.Error
---@param seconds? number
function Call:attempt_failed(err, seconds)
  local core, how, api = self.core, self.how, self.api
  self:announce_outcome(err, seconds)
  -- What an earlier attempt may have done stays possible, whatever this one did.
  if self.obstacle and self.obstacle.maybe_applied and not err.maybe_applied then
    err = errors.with(err, { maybe_applied = true })
  end
  if not how.retry then return self:finish(nil, err) end
  local failure = {
    error = err,
    attempt = self.attempt,
    elapsed = now() - self.started,
    idempotent = how.idempotent or (how.idempotent == nil and traits[api].read_only),
    api = api.name,
    node = self.node,
    topic = err.topic or how.leader and how.leader[1],
    partition = err.partition or how.leader and how.leader[2],
  }
  local delay = retry.ask(how.retry, failure)
  if self.stage == "done" then return end
  if not delay or now() + delay >= self.deadline then return self:finish(nil, err) end
  self.stage, self.attempt, self.obstacle, self.sent = "pausing", self.attempt + 1, err, false
  loop.set_alarm(self, now() + delay)
  failure.delay = delay
  core:emit("retry", failure)
end

---Whether it goes on waiting despite what keeps it from being sent.
---@param err kafmoon.Error
---@return boolean
function Call:waits_out(err)
  if err.fatal or not err.retriable or self.how.fail_fast or self.how.retry then return false end
  self.obstacle = err
  return true
end

---@param connection kafmoon.Connection|false
function Call:aim_at(connection)
  self.connection = connection
  self.node = connection and connection.node or nil
  self.address = connection and connection.address.text or nil
end

---Sends it, or queues it for a slot.
---@param connection kafmoon.Connection|false false for the least loaded
---@return kafmoon.Error? refusal if the queue is full
function Call:enqueue(connection)
  local pointer = connection and connection.pointer or nil
  local admitting = loop.objects[native.km_client_admit(self.core.pointer, pointer, now())]
  if admitting then return self:send(admitting) end
  self:aim_at(connection)
  self.stage = "queued"
  local ticket =
    native.km_ticket_new(self.core.pointer, pointer, self.id, self.how.internal or false)
  if ticket == nil then return self:overflow(connection and connection:describe() or "a broker") end
  self.ticket, self.awaits_event = ticket, true
end

---@param awaited string
---@return kafmoon.Error
function Call:overflow(awaited)
  local limit = self.core.options.max_queued_requests
  local message = "%s was refused, as %d requests already wait for %s (max_queued_requests)"
  local cause = self.connection and self.connection.error or self.core.metadata.last_error
  return errors.new("BUFFER_FULL", message:format(self.api.name, limit, awaited), {
    node = self.node,
    cause = cause or nil,
  })
end

function Call:route()
  local err = self.core.router:route(self)
  if err then self:attempt_failed(err) end
end

local out, splices = buffer.new(), { count = 0 }
local native_splices, splice_capacity = ffi.new("km_splice[?]", 1), 1

---@param self kafmoon.Call
---@param version integer
---@return table? body
local function encode(self, version)
  local body = self.body
  if type(body) == "function" then body = body(self.arg, version, self) end
  if not body then return nil end
  splices.count = 0
  self.api:encode_request(version, body, out:reset(), splices)
  if splices.count > splice_capacity then
    splice_capacity = 2 * splices.count
    native_splices = ffi.new("km_splice[?]", splice_capacity)
  end
  for i = 1, splices.count do
    local splice = native_splices[i - 1]
    splice.offset, splice.chain = splices[2 * i - 1], splices[2 * i]
  end
  return body
end

---@param connection kafmoon.Connection with a free slot
function Call:send(connection)
  local core, api = self.core, self.api
  self:aim_at(connection)
  self.stage = "queued"
  local version, unsupported = connection:version_for(api, self.how)
  if not version then return self:attempt_failed(assert(unsupported)) end
  self.version = version
  local encoded, body = pcall(encode, self, version)
  if not encoded then
    local message = ("cannot encode %s v%d: %s"):format(api.name, version, tostring(body))
    return self:finish(nil, errors.new("INTERNAL_ERROR", message))
  end
  if not body then return self:finish(nil, errors.new("CANCELLED", "the request was withdrawn")) end

  local flags = version >= api.flexible_from and FLEXIBLE or 0
  if api.key == PRODUCE_KEY and (body.acks or 0) == 0 then flags = flags + NO_REPLY end
  if traits[api].blocks then flags = flags + native.KM_SEND_BLOCKS end
  local bytes, length = out:ref()
  local timeout = core.request_timeout + broker_wait(api, body)
  if traits[api].blocks and self.deadline < math.huge then
    timeout = math.max(timeout, self.deadline - now() + REPRIEVE) -- as SyncGroup names no time
  end
  self.stage, self.awaits_event, self.sent = "sent", true, true
  local size = native.km_connection_send(
    connection.pointer,
    self.id,
    api.key,
    version,
    flags,
    timeout,
    bytes,
    length,
    native_splices,
    splices.count
  )
  if length > LARGEST_KEPT_BUFFER then out:free() end
  core.stats:request(connection.node, api.name, size)
  if not core.hooked.sent then return end
  core:emit("sent", {
    id = self.serial,
    api = api.name,
    version = version,
    node = self.node,
    address = self.address,
    attempt = self.attempt,
    bytes = size,
  })
end

---Takes the event that C owed it. Returns whether the call is still running.
---@return boolean
function Call:resume()
  self.awaits_event = false
  if self.ticket then native.km_ticket_free(self.ticket) end
  self.ticket = false
  if self.stage == "done" then loop.release(self) end
  return self.stage ~= "done"
end

---@param response table
---@param event any
---@param bytes integer
function Call:answered(response, event, bytes)
  local how = self.how
  local has_cached_route = how.leader or how.coordinator or how.controller
  local err = (how.check or has_cached_route) and refusal.find(self, response)
  if err then self.core.router:doubt(self, err) end
  if err and how.check then return self:attempt_failed(err, event.seconds) end
  if self.core.hooked.response then self:announce_outcome(nil, event.seconds, bytes) end
  if how.retry then retry.succeeded(how.retry) end
  self.buffer = event.buffer
  self:finish(response)
end

---@return string
function Call:waiting_for()
  local connection = self.connection
  if self.stage == "sent" then return "the reply of " .. assert(connection):describe() end
  if self.stage == "routing" then return self.core.router:awaited(self) end
  return connection and connection:describe_wait() or self.core.connections:describe_wait()
end

---@param event any
function Call:on_alarm(event)
  local time = now()
  if self.stage == "pausing" then
    loop.set_alarm(self, self.deadline)
    return self:route()
  end
  -- The thread was blocked, so the request may not even have left.
  if event.seconds > NOTICED_LATE and not self.reprieved then
    self.reprieved = true
    return loop.set_alarm(self, time + math.min(REPRIEVE, self.deadline - self.started))
  end
  local core, connection, obstacle = self.core, self.connection, self.obstacle
  local message = "%s timed out after %.3g s, waiting for %s"
  local unreached = connection and connection.state ~= "READY" and connection.error
  local err = errors.new(
    "TIMED_OUT",
    message:format(self.api.name, time - self.started, self:waiting_for()),
    {
      node = self.node,
      maybe_applied = self.sent or (obstacle and obstacle.maybe_applied) or false,
      cause = unreached or obstacle or not connection and core.connections:failure() or nil,
    }
  )
  self.expired = true
  if connection then core.router:doubt(self, err) end
  self:announce_outcome(err)
  self:finish(nil, err)
end

return Call
