-- Lua's side of one connection: it follows the states that C reports, keeps the broker's API
-- versions, and passes each event on to its call.
local diagnosis = require "kafmoon.client.diagnosis"
local errors = require "kafmoon.errors"
local ffi = require "ffi"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local protocol = require "kafmoon.protocol"
local runtime = require "kafmoon.runtime"
local traits = require "kafmoon.client.traits"

---@class kafmoon.Connection
---@field core kafmoon.Core
---@field address kafmoon.Address
---@field node integer negative for a bootstrap address
---@field id integer|false
---@field pointer ffi.cdata*|false false once it is freed
---@field role integer
---@field state string
---@field sockets integer how many it has lost, by which a workflow knows that its own has gone
---@field established boolean this socket has been READY
---@field answered boolean the broker has replied to more than ApiVersions, on any socket
---@field failed_at number|false when its latest attempt to connect failed
---@field error kafmoon.Error|false why it was last lost
---@field local_error kafmoon.Error|false why Lua is closing it
---@field versions table<integer, { min_version: integer, max_version: integer }>|false by API key
---@field held kafmoon.Call[]|false lost requests, while a probe finds out why
---@field hangups integer TLS hellos in a row that got no answer
---@field renewed_at number? when the broker last accepted the start of a re-authentication
local Connection = { passive = true }
Connection.__index = Connection

local STATES = {
  [native.KM_DISCONNECTED] = "DISCONNECTED",
  [native.KM_CONNECTING] = "CONNECTING",
  [native.KM_CHECKING_API_VERSIONS] = "CHECKING_API_VERSIONS",
  [native.KM_AUTHENTICATING] = "AUTHENTICATING",
  [native.KM_READY] = "READY",
}
local FRAME_LENGTH_BYTES = 4
local calls = loop.objects

---@param core kafmoon.Core
---@param address kafmoon.Address
---@param node integer
---@return kafmoon.Connection
function Connection.new(core, address, node)
  local self = setmetatable({
    core = core,
    address = address,
    node = node,
    role = native.KM_ROLE_RESERVED,
    state = "DISCONNECTED",
    sockets = 0,
    established = false,
    answered = false,
    failed_at = false,
    error = false,
    local_error = false,
    versions = false,
    held = false,
    hangups = 0,
  }, Connection)
  local id = loop.register(self)
  self.pointer = native.km_connection_new(core.pointer, id, address.host, address.port)
  return self
end

---@return string
function Connection:describe()
  if self.node < 0 then return "the broker at " .. self.address.text end
  return ("broker %d at %s"):format(self.node, self.address.text)
end

local status = ffi.new("km_connection_status")

---@return { in_flight: integer, queued: integer, throttled_until: number } reused
function Connection:status()
  native.km_connection_describe(self.pointer, status)
  return status --[[@as any]]
end

---What a request that is queued here is waiting for.
---@return string
function Connection:describe_wait()
  if self.state ~= "READY" or not self.pointer then
    return ("a connection to %s, which is %s"):format(self:describe(), self.state)
  end
  local queue = self:status()
  if queue.throttled_until > runtime.now() then
    return self:describe() .. ", which is throttling this client"
  end
  return ("%s to answer %d earlier requests"):format(self:describe(), queue.in_flight)
end

---@param role integer
function Connection:set_role(role)
  if role == self.role then return end
  self.role = role
  native.km_connection_set_role(self.pointer, role)
end

---Drops the socket. Its requests fail with the error.
---@param err kafmoon.Error
function Connection:fail(err)
  if not self.pointer then return end
  self.local_error = self.local_error or err
  native.km_connection_disconnect(self.pointer, runtime.now())
end

function Connection:free()
  native.km_connection_free(self.pointer, runtime.now())
  self.pointer = false
end

function Connection:on_closed()
  self:release_held()
  loop.release(self)
end

---@param renew_at number when it must authenticate again
function Connection:ready(renew_at)
  if self.pointer then native.km_connection_ready(self.pointer, renew_at, runtime.now()) end
end

---@param err? kafmoon.Error the true reason, if the probe found one
function Connection:release_held(err)
  local held = self.held or {}
  self.held = false
  for _, call in ipairs(held) do
    if call.stage == "sent" then self:lose(call, err or assert(call.obstacle)) end
  end
end

---@param event any
function Connection:on_lost_socket(event)
  local core, was_established = self.core, self.established
  local err = diagnosis.explain(self, event)
  self.sockets, self.established, self.versions = self.sockets + 1, false, false
  self.local_error, self.renewed_at = false, nil
  if event.failure == native.KM_FAILURE_IDLE then return end
  local counters = core.stats.nodes[self.node]
  counters.disconnects, self.error = counters.disconnects + 1, err
  if self.held then self:release_held(err.fatal and err or nil) end
  if not self.pointer then return end
  if not err.deliberate then core:log(was_established and "info" or "warn", tostring(err)) end
  if was_established then
    core.metadata:suspect()
    if diagnosis.may_want_sasl(self, event) then self.held = {} end
  elseif not err.deliberate then
    self.failed_at = runtime.now()
    core.connections:attempt_failed(self)
  end
end

---@param event any
function Connection:on_state(event)
  local core, state, previous = self.core, STATES[event.code], self.state
  if state == "DISCONNECTED" then
    self:on_lost_socket(event)
  elseif state == "CONNECTING" then
    self.local_error = false
  elseif state == "AUTHENTICATING" then
    runtime.workflow("SASL", require("kafmoon.client.authenticate"), self, self.sockets)
  elseif state == "READY" and not self.established then
    local counters = core.stats.nodes[self.node]
    counters.connects, self.established, self.failed_at = counters.connects + 1, true, false
    if self.error and self.error.fatal then self.error = false end
    self:release_held()
  end
  self.state = state
  if not core.hooked.state then return end
  local lost = state == "DISCONNECTED" and event.failure ~= native.KM_FAILURE_IDLE
  core:emit("state", {
    node = self.node,
    address = self.address.text,
    state = state,
    previous = previous,
    error = lost and self.error or nil,
    backoff = lost and event.seconds or nil,
    timeout = state == "CONNECTING" and event.seconds or nil,
  })
end

---@param api kafmoon.Api
---@param version integer
---@param event any
---@param views? boolean
---@return table? response if not, the connection has been failed
function Connection:decode(api, version, event, views)
  local buffer, offset = event.buffer, event.offset
  local response, problem =
    api:decode_response(version, buffer.data + offset, buffer.length - offset, views)
  if response then return response end
  local message = "%s sent a malformed %s v%d reply: %s"
  message = message:format(self:describe(), api.name, version, problem)
  self:fail(errors.new("PROTOCOL_ERROR", message, { node = self.node }))
end

---@param event any
function Connection:on_versions(event)
  local core = self.core
  local response = self:decode(assert(protocol.api("ApiVersions")), event.code, event)
  if not (response and self.pointer) then return end
  self.versions, self.hangups = core.capabilities:learn(response), 0
  if diagnosis.must_authenticate(self) then
    native.km_connection_authenticate(self.pointer, runtime.now())
  else
    self:ready(math.huge)
  end
end

---The highest version that both sides speak and the call allows.
---@param api kafmoon.Api
---@param how kafmoon.How
---@return integer?
---@return kafmoon.Error?
function Connection:version_for(api, how)
  local theirs = self.versions and self.versions[api.key]
  local low = math.max(how.min_version or 0, api.min_version)
  local high = math.min(how.max_version or api.max_version, api.max_unstable_version)
  local version = theirs and math.min(high, theirs.max_version) or -1
  if theirs and version >= low and version >= theirs.min_version then return version end
  local message = ("%s does not support %s"):format(self:describe(), api.name)
  if theirs then
    local range = "%s v%d to v%d, which this request needs; it has v%d to v%d"
    message = range:format(message, low, high, theirs.min_version, theirs.max_version)
  end
  return nil, errors.new("UNSUPPORTED_VERSION", message, { node = self.node })
end

---@param event any
function Connection:on_grant(event)
  local call = calls[event.call]
  self.core.room:notify()
  if not call:resume() then return end
  call:send(self)
end

---@param event any
function Connection:on_returned(event)
  local call, core = calls[event.call], self.core
  core.room:notify()
  if not call:resume() then return end
  local err = call.connection and self.error or core.connections:failure()
  if self.pointer and err and not err.deliberate then
    if call.connection then core.router:doubt(call, err) end
    if not call:waits_out(err) then return call:attempt_failed(err) end
  end
  call:route()
end

---@param call kafmoon.Call
---@param err kafmoon.Error
function Connection:lose(call, err)
  self.core.router:doubt(call, err)
  local message = ("%s, with %s in flight"):format(err.message, call.api.name)
  call:attempt_failed(errors.with(err, { message = message, maybe_applied = call.sent }))
end

---@param event any
function Connection:on_lost(event)
  local call, err = calls[event.call], self.error or diagnosis.deliberate(self)
  if not call:resume() then return end
  call.sent = event.code ~= 0
  if not (self.held and self.pointer) then return self:lose(call, err) end
  call.obstacle = errors.with(err, { maybe_applied = (call.obstacle or err).maybe_applied })
  table.insert(self.held, call)
  native.km_connection_prepare(self.pointer, runtime.now())
end

---@param call kafmoon.Call
---@param seconds number
function Connection:throttle(call, seconds)
  local core, name, now = self.core, call.api.name, runtime.now()
  if self.pointer and call.version >= traits[call.api].throttled_from then
    native.km_connection_throttle(self.pointer, now + seconds, now)
  end
  core.stats:add(self.node, name, "throttled_seconds", seconds)
  core:emit("throttle", { node = self.node, address = call.address, api = name, seconds = seconds })
end

---@param event any
function Connection:on_reply(event)
  local call = calls[event.call]
  local response, bytes = nil, 0
  if event.buffer == nil then
    response = {}
  elseif not (self.local_error and self.local_error.name == "PROTOCOL_ERROR") then
    response = self:decode(call.api, call.version, event, call.how.views)
    bytes, self.answered = event.buffer.length + FRAME_LENGTH_BYTES, true
  end
  if response then
    self.core.stats:response(self.node, call.api.name, event.seconds, bytes)
    local throttle_ms = response.throttle_time_ms or 0
    if throttle_ms > 0 then self:throttle(call, throttle_ms / 1000) end
  end
  if not call:resume() then return end
  if response then return call:answered(response, event, bytes) end
  self:lose(call, self.local_error or diagnosis.deliberate(self))
end

return Connection
