-- One client process of a chaos run: worker.lua SETTINGS_AS_JSON
-- It writes what it does to its output, a JSON event a line, and ends cleanly on SIGTERM.
local cjson = require "cjson"
local kafka = require "kafmoon"
local system = require "system"

---@class chaos.Worker
---@field settings table
---@field client any
---@field stopping boolean
---@field calls integer
local Worker = {}
Worker.__index = Worker

---@param event table
function Worker.note(event)
  event.time = system.monotime()
  io.write(cjson.encode(event) .. "\n")
  io.flush()
end

---Notes that a call begins, before it can have any effect.
---@param kind string
---@param timeout number
---@return string id
function Worker:begin(kind, timeout)
  self.calls = self.calls + 1
  local id = self.settings.life .. ":" .. self.calls
  self.note { event = "begin", id = id, kind = kind, timeout = timeout }
  return id
end

---@param id string
---@param err? kafmoon.Error
---@param event? table more fields
function Worker:finish(id, err, event)
  event = event or {}
  event.event, event.id = "end", id
  if err then
    event.error, event.message, event.maybe_applied = err.name, err.message, err.maybe_applied
  end
  self.note(event)
end

---Makes a call that has to end within the timeout.
---@param kind string
---@param timeout number
---@param fn function
---@param ... any
---@return any result
---@return kafmoon.Error?
function Worker:call(kind, timeout, fn, ...)
  local id = self:begin(kind, timeout)
  local result, err = fn(...)
  self:finish(id, err)
  return result, err
end

---@param options table
---@return any consumer subscribed to the input
function Worker:subscribe(options)
  options.group_protocol = self.settings.group_protocol
  options.partition_assignment_strategy = self.settings.assignor
  options.session_timeout_ms, options.heartbeat_interval_ms = 3000, 300
  options.max_poll_interval_ms, options.fetch_max_wait_ms = 10000, 200
  local consumer = self.client:consumer(options)
  assert(consumer:subscribe { self.settings.input })
  return consumer
end

local settings = cjson.decode(arg[1])
math.randomseed(settings.seed)
local worker = setmetatable({ settings = settings, stopping = false, calls = 0 }, Worker)
kafka.on_signal("TERM", function()
  worker.stopping = true
end)
worker.client = kafka.client {
  bootstrap_servers = settings.bootstrap_servers,
  client_id = settings.life,
  request_timeout_ms = 1500,
  socket_connection_setup_timeout_ms = 2000,
  socket_connection_setup_timeout_max_ms = 3000,
}
worker.note { event = "started" }
require("tools.chaos.workers." .. settings.role)(worker)
worker:call("close", 10, worker.client.close, worker.client, 10)
worker.note { event = "closed" }
