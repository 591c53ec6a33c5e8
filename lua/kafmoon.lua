-- kafmoon, a Kafka client for LuaJIT. Loading it starts nothing, and loads only the client.

---@class kafmoon.Client
local Client = require "kafmoon.client"
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"

---@class kafmoon
---@field batch table encodes and decodes record batches for raw requests
---@field config table reads a client.properties
local kafka = {
  version = require "kafmoon.version",
  null = require "kafmoon.null",
  retry = require "kafmoon.retry",
  errors = errors.kinds,

  client = Client.new,

  spawn = runtime.spawn,
  wait_all = runtime.wait_all,
  sleep = runtime.sleep,
  now = runtime.now,
  lines = runtime.lines,
  on_signal = runtime.on_signal,
}

-- The client knows nothing of the layers above it, so they are added to it here.

---@param options? table
---@return kafmoon.Producer
function Client:producer(options)
  return require("kafmoon.producer").new(self, options)
end

---@param options? table
---@return kafmoon.Consumer
function Client:consumer(options)
  return require("kafmoon.consumer").new(self, options)
end

---@param options? table
function Client:admin(options)
  return require("kafmoon.admin").new(self, options)
end

misuse.require_colon(Client, "client")

local ON_DEMAND = {
  batch = function()
    return require "kafmoon.batch"
  end,
  config = function()
    return require "kafmoon.config"
  end,
  shared_producer = function()
    return require("kafmoon.producer.shared").get
  end,
}

return setmetatable(kafka, {
  __index = function(_, name)
    if ON_DEMAND[name] then kafka[name] = ON_DEMAND[name]() end
    return rawget(kafka, name)
  end,
})
