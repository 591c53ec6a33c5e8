-- The running half of a client, in one process: what producers, consumers and admin build on.
local Call = require "kafmoon.client.call"
local Capabilities = require "kafmoon.client.capabilities"
local Connections = require "kafmoon.client.connections"
local Metadata = require "kafmoon.client.metadata"
local Router = require "kafmoon.client.router"
local Stats = require "kafmoon.client.stats"
local ffi = require "ffi"
local log = require "kafmoon.log"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local protocol = require "kafmoon.protocol"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"
local version = require "kafmoon.version"

---@class kafmoon.Core
---@field options table<string, any>
---@field security kafmoon.Security
---@field generation integer of the runtime; a forked child makes a core of its own
---@field pointer ffi.cdata*
---@field tls ffi.cdata*?
---@field connections kafmoon.Connections
---@field capabilities kafmoon.Capabilities
---@field metadata kafmoon.Metadata
---@field router kafmoon.Router
---@field stats kafmoon.Stats
---@field calls table<integer, kafmoon.Call|false> those that have not ended, by id
---@field call_count integer but for internal ones
---@field last_serial integer
---@field room kafmoon.Condition notified when a call leaves a queue
---@field hooks table<kafmoon.Hooks, true>
---@field hooked table<string, true> events that somebody may be listening to
---@field request_timeout number
---@field api_timeout number
---@field default_policy kafmoon.Policy of a consumer or admin that is given none
---@field users integer
---@field on_unused fun(core: kafmoon.Core)
---@field closed boolean
local Core = {}
Core.__index = Core

local FIRST_LOOKUP_TIMEOUT = 2
local WEAK_KEYS = { __mode = "k" }

---@param options table<string, any>
---@param tls ffi.cdata*?
---@return ffi.cdata*
local function new_native(options, tls)
  local idle_ms = options.connections_max_idle_ms
  local setup_ms = options.socket_connection_setup_timeout_ms
  local config = ffi.new("km_client_config", {
    client_id = options.client_id,
    software_version = version,
    dns_servers = options.dns_servers,
    tls = tls,
    reconnect_backoff = options.reconnect_backoff_ms / 1000,
    reconnect_backoff_max = options.reconnect_backoff_max_ms / 1000,
    setup_timeout = setup_ms / 1000,
    setup_timeout_max = options.socket_connection_setup_timeout_max_ms / 1000,
    max_idle = idle_ms < 0 and math.huge or math.max(idle_ms, 1) / 1000,
    max_in_flight = options.max_in_flight_requests_per_connection,
    max_queued = options.max_queued_requests,
    max_response_bytes = options.max_response_bytes,
    send_buffer = options.send_buffer_bytes,
    receive_buffer = options.receive_buffer_bytes,
    first_correlation_id = Core.first_correlation_id,
  })
  return native.km_client_new(loop.pointer, config)
end

---Specs raise it to see the ids wrap round.
Core.first_correlation_id = 0

---@param settings kafmoon.ClientSettings
---@param generation integer
---@return kafmoon.Core
function Core.new(settings, generation)
  local options, tls = settings.options, settings.security.new_tls()
  local self = setmetatable({
    options = options,
    security = settings.security,
    generation = generation,
    tls = tls,
    pointer = new_native(options, tls),
    capabilities = Capabilities.new(options.max_api_versions),
    stats = Stats.new(),
    calls = {},
    call_count = 0,
    last_serial = 0,
    room = runtime.condition(),
    hooks = setmetatable({}, WEAK_KEYS),
    hooked = {},
    request_timeout = options.request_timeout_ms / 1000,
    api_timeout = options.default_api_timeout_ms / 1000,
    default_policy = retry.exponential {
      base = options.retry_backoff_ms / 1000,
      max = options.retry_backoff_max_ms / 1000,
    },
    users = 0,
    on_unused = Core.close,
    closed = false,
  }, Core)
  self.metadata = Metadata.new(self)
  self.connections = Connections.new(self, settings.bootstrap)
  self.router = Router.new(self)
  return self
end

---@param self kafmoon.Core
---@param name string
---@param body kafmoon.Body
---@param how kafmoon.How
---@param on_done kafmoon.OnDone
---@param arg any
---@return kafmoon.Call
local function submit(self, name, body, how, on_done, arg)
  local call = Call.new(self, protocol.api(name) --[[@as kafmoon.Api]], body, how, on_done, arg)
  call:route()
  call.deferring = false
  runtime.kick()
  return call
end

---Starts a request. `on_done` runs once, in the dispatcher, and never before this returns. A body
---that is a function is asked for once a slot is granted, and may withdraw by giving nothing.
---@param name string
---@param body kafmoon.Body
---@param how kafmoon.How
---@param on_done kafmoon.OnDone
---@param arg any
---@return kafmoon.Call
function Core:submit(name, body, how, on_done, arg)
  return runtime.shield(submit, self, name, body, how, on_done, arg)
end

---@param ended kafmoon.Condition
---@param response? table
---@param err? kafmoon.Error
local function wake(ended, response, err)
  ended.response, ended.error = response, err
  ended:notify()
end

---@param ended kafmoon.Condition
local function abandon(ended)
  runtime.shield(Call.cancel, ended.call)
end

---Sends a request and waits for its outcome.
---@param name string
---@param body kafmoon.Body
---@param how kafmoon.How
---@return table? response
---@return kafmoon.Error?
function Core:request(name, body, how)
  local err = runtime.cannot_wait()
  if err then return nil, err end
  local ended = runtime.condition()
  ended.call, ended.on_abandon = self:submit(name, body, how, wake, ended), abandon
  local ok, problem = ended:wait()
  if not ok then abandon(ended) end
  return ended.response, ended.error or problem
end

---How the client's own questions travel. The deadline starts short, so that a broker that hangs
---does not hold up what any other could answer.
---@param failures integer in a row
---@return kafmoon.How
function Core:lookup_how(failures)
  local timeout = FIRST_LOOKUP_TIMEOUT * 2 ^ math.min(failures, 16)
  timeout = math.min(timeout, 2 * self.request_timeout)
  return { internal = true, fail_fast = true, timeout = timeout }
end

---@param repeats integer
---@return number seconds
function Core:backoff(repeats)
  local options = self.options
  local base, most = options.retry_backoff_ms / 1000, options.retry_backoff_max_ms / 1000
  return native.km_backoff(base, most, math.max(0, math.min(repeats, 64)))
end

---@param deadline number
---@return kafmoon.Capabilities?
---@return kafmoon.Error?
function Core:await_capabilities(deadline)
  if self.capabilities.known then return self.capabilities end
  local ok, err = self.metadata:fetch({}, deadline)
  return ok and self.capabilities, err
end

---The cluster's finalized feature levels by name.
---@param deadline number
---@return table<string, integer>?
---@return kafmoon.Error?
function Core:features(deadline)
  local capabilities, err = self:await_capabilities(deadline)
  return capabilities and capabilities.features, err
end

---The highest version of an API that both sides speak; -1 if the cluster lacks it.
---@param name string
---@param deadline number
---@return integer?
---@return kafmoon.Error?
function Core:max_version(name, deadline)
  local capabilities, err = self:await_capabilities(deadline)
  if not capabilities then return nil, err end
  local api = assert(protocol.api(name))
  local theirs = capabilities.versions[api.key]
  return theirs and math.min(theirs.max_version, api.max_version) or -1
end

---@param wanted kafmoon.Coordinated
function Core:forget_coordinator(wanted)
  self.router.coordinators:forget(wanted)
end

---Cancels the calls that match, oldest first.
---@param matches fun(call: kafmoon.Call): boolean
---@param kind string of their error
---@param why string
function Core:cancel_calls(matches, kind, why)
  local matching = {}
  for _, call in pairs(self.calls) do
    if call and matches(call) then matching[#matching + 1] = call end
  end
  table.sort(matching, function(a, b)
    return a.serial < b.serial
  end)
  for _, call in ipairs(matching) do
    call:cancel(kind, why)
  end
end

---Ends a lane's calls and connections.
---@param lane any
function Core:close_lane(lane)
  self:cancel_calls(function(call)
    return call.how.lane == lane
  end, "CLOSED", "ended when its connection was closed")
  self.connections:close_lane(lane)
  runtime.kick()
end

---@param event string
---@param info table
---@return boolean heard
function Core:emit(event, info)
  if event == "retry" then self.stats:add(info.node, info.api, "retries", 1) end
  if not self.hooked[event] then return false end
  local listening = {}
  for hooks in pairs(self.hooks) do
    for _, hook in ipairs(hooks[event]) do
      listening[#listening + 1] = hook
    end
  end
  self.hooked[event] = listening[1] and true
  for _, hook in ipairs(listening) do
    hook(info)
  end
  return listening[1] ~= nil
end

---@param hooks kafmoon.Hooks held weakly, so they go when their client does
function Core:add_hooks(hooks)
  self.hooks[hooks] = true
  for event in pairs(hooks) do
    self.hooked[event] = true
  end
end

---@param level "error"|"warn"|"info"|"debug"
---@param message string
function Core:log(level, message)
  local heard = self.hooked.log
    and self:emit("log", { level = level, message = text.printable(message) })
  if not heard then log.write(level, message) end
end

---Keeps the core open until `release`.
function Core:retain()
  self.users = self.users + 1
end

function Core:release()
  self.users = self.users - 1
  self:close_if_unused()
end

function Core:close_if_unused()
  if self.users + self.call_count == 0 and not self.closed then self:on_unused() end
end

function Core:close()
  if self.closed then return end
  self.closed = true
  self:cancel_calls(function()
    return true
  end, "CLOSED", "ended when the client was closed")
  self.metadata.refresher:schedule()
  self.metadata.changed:notify()
  self.room:notify()
  self.connections:close()
  native.km_client_free(self.pointer)
  native.km_tls_free(self.tls)
  runtime.kick()
end

return Core
