-- An HTTP client that waits with `eventually`, so that a mock in this process goes on answering.
local eventually = require "spec.support.eventually"
local socket = require "socket"

local Request = {}
Request.__index = Request

-- Sends a request, a POST if it has a body, and does not wait for the response.
function Request.begin(port, path, body)
  local connection = assert(socket.connect("127.0.0.1", port))
  local head = "%s %s HTTP/1.0\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
  assert(
    connection:send(head:format(body and "POST" or "GET", path, #(body or "")) .. (body or ""))
  )
  connection:settimeout(0)
  return setmetatable({ connection = connection, path = path, received = "" }, Request)
end

function Request:ended()
  if not self.connection then return true end
  local whole, problem, part = self.connection:receive "*a"
  self.received = self.received .. (whole or part)
  if problem == "timeout" then return false, "no response to " .. self.path end
  self:abort()
  return true
end

-- Returns { status, body }, with no status if the server hung up.
function Request:response(timeout)
  eventually(function()
    return self:ended()
  end, timeout)
  local status, body = self.received:match "^HTTP/1%.%d (%d+).-\r\n\r\n(.*)$"
  return { status = tonumber(status), body = body }
end

function Request:abort()
  self.connection:close()
  self.connection = nil
end

return Request
