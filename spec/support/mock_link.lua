-- A bare connection to a mock broker, so that the mock's specs see exactly what it sends.
local eventually = require "spec.support.eventually"
local messages = require "spec.support.messages"
local protocol = require "kafmoon.protocol"
local socket = require "socket"
local wire = require "kafmoon.mock.wire"

local Link = {}
Link.__index = Link

function Link.open(cluster, id)
  local tcp, problem = socket.connect("127.0.0.1", cluster.brokers[id].port)
  if not tcp then return nil, problem end
  tcp:settimeout(0)
  return setmetatable({ tcp = tcp, sent = 0, waiting = {} }, Link)
end

function Link:send(name, body, version)
  local api = protocol.api(name)
  version = version or api.max_version
  local flexible = version >= api.flexible_from
  self.sent = self.sent + 1
  local frame = protocol.struct("RequestHeader"):encode(flexible and 2 or 1, {
    request_api_key = api.key,
    request_api_version = version,
    correlation_id = self.sent,
    client_id = "link",
  }) .. messages.one(name, "request", version).encode(body)
  assert(self.tcp:send(wire.bytes(#frame, 4) .. frame))
  table.insert(self.waiting, {
    correlation_id = self.sent,
    header_size = flexible and name ~= "ApiVersions" and 5 or 4,
    decode = messages.one(name, "response", version).decode,
  })
end

-- Gives nil if the broker hangs up first.
function Link:read(size)
  local bytes, problem, partial
  eventually(function()
    bytes, problem, partial = self.tcp:receive(size, partial)
    return problem ~= "timeout", "no reply"
  end)
  return bytes
end

function Link:is_silent()
  return #socket.select({ self.tcp }, nil, 0) == 0
end

-- The next response, or nil and "closed" or what is wrong with it.
function Link:receive()
  local length = self:read(4)
  if not length then return nil, "closed" end
  local frame, request = self:read(wire.read(length, 0, 4)), table.remove(self.waiting, 1)
  assert(wire.read(frame, 0, 4) == request.correlation_id, "a reply is out of order")
  return request.decode(frame:sub(request.header_size + 1))
end

function Link:ask(name, body, version)
  self:send(name, body, version)
  return self:receive()
end

-- A Produce request for one partition of "orders", in a version that has names.
function Link.produce_request(records, partition, acks)
  local data = { { index = partition or 0, records = records } }
  return { acks = acks or -1, topic_data = { { name = "orders", partition_data = data } } }
end

function Link:produce(records, partition)
  local response, problem = self:ask("Produce", Link.produce_request(records, partition), 12)
  return response and response.responses[1].partition_responses[1], problem or response
end

return Link
