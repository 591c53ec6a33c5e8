-- One client's connection to a mock broker. Its requests are answered one at a time, in order.
local Context = require "kafmoon.mock.context"
local buffer = require "string.buffer"
local codes = require "kafmoon.mock.codes"
local ffi = require "ffi"
local log = require "kafmoon.log"
local protocol = require "kafmoon.protocol"
local runtime = require "kafmoon.runtime"
local versions = require "kafmoon.mock.versions"
local wire = require "kafmoon.mock.wire"

---@class kafmoon.mock.Connection
---@field id integer
---@field broker kafmoon.mock.Broker
---@field open boolean the socket is
---@field private deaf boolean no more requests are carried out
---@field private peer table
---@field private frames table<integer, string>
---@field private first integer
---@field private last integer
---@field private serving boolean
local Connection = {}
Connection.__index = Connection

---@param broker kafmoon.mock.Broker
---@param peer table
---@return kafmoon.mock.Connection
function Connection.new(broker, peer)
  local cluster = broker.cluster
  cluster.connection_count = cluster.connection_count + 1
  local self = setmetatable({
    id = cluster.connection_count,
    broker = broker,
    open = true,
    deaf = false,
    peer = peer,
    frames = {},
    first = 1,
    last = 0,
    serving = false,
  }, Connection)
  peer.on_frame = function(frame)
    self:receive(frame)
  end
  -- What a client sent before it hung up is still carried out, as acks=0 relies on.
  peer.on_close = function()
    self:forget()
  end
  return self
end

---@package
function Connection:forget()
  self.open, self.broker.connections[self] = false, nil
  self.broker.cluster.changed:notify()
end

function Connection:close()
  self.deaf = true
  if self.open then self.peer:close() end
  self:forget()
end

---@package
---@param frame string
function Connection:receive(frame)
  if self.deaf then return end
  self.last = self.last + 1
  self.frames[self.last] = frame
  if self.serving then return end
  self.serving = true
  runtime.workflow("mock connection", self.serve, self)
end

---@private
function Connection:serve()
  while self.first <= self.last and not self.deaf and self.broker.running do
    local frame = self.frames[self.first]
    self.frames[self.first], self.first = nil, self.first + 1
    local ok, problem = pcall(self.answer, self, frame)
    if not ok then
      log.write("error", ("mock broker %d hung up: %s"):format(self.broker.id, tostring(problem)))
      self:close()
    end
  end
  self.serving = false
end

---Gives nothing for a request that a real broker would hang up on.
---@private
---@param frame string
---@return kafmoon.mock.Context?
function Connection:parse(frame)
  local api = #frame >= 4 and protocol.api(wire.read(frame, 0, 2))
  if not api then return nil end
  local version = wire.read(frame, 2, 2)
  local header_version = version >= api.flexible_from and 2 or 1
  local header, size = protocol.struct("RequestHeader"):decode(header_version, frame)
  local low, high = versions.offered(self.broker, api)
  if not header or not low then return nil end
  local request
  if version >= low and version <= math.min(high or 0, api.max_unstable_version) then
    request = api:decode_request(version, ffi.cast("const uint8_t *", frame) + size, #frame - size)
  elseif api.name == "ApiVersions" then
    request = {}
  end
  return request and Context.new(self, api.name, header, request)
end

---@param context kafmoon.mock.Context
---@param response table
---@return string
local function encode(context, response)
  local api = assert(protocol.api(context.api))
  local version, out = context.version, buffer.new()
  out:put(wire.bytes(context.correlation_id, 4))
  if api.name == "ApiVersions" then
    -- A client that does not know the broker's versions yet must be able to read this.
    if response.error_code == codes.UNSUPPORTED_VERSION then version = 0 end
  elseif version >= api.flexible_from then
    out:put("\0")
  end
  api:encode_response(version, response, out)
  return wire.bytes(#out, 4) .. out:tostring()
end

---@private
---@param frame string
function Connection:answer(frame)
  local context = self:parse(frame)
  if not context then return self:close() end
  local response = context:run()
  if context.ending == "disconnect" then return self:close() end
  local expects_reply = context.api ~= "Produce" or context.request.acks ~= 0
  if not expects_reply or not self.open then return end
  if context.ending == "drop" then
    self.deaf = true -- a later reply would be taken for this one
    return
  end
  if context.throttle_time_ms then response.throttle_time_ms = context.throttle_time_ms end
  local reply = encode(context, response)
  if context.rewrite then reply = context.rewrite(reply) end
  self.peer:write(reply)
end

return Connection
