-- A name server on loopback that gives `addresses` for any name, and nothing while that is nil.
local kafka = require "kafmoon"
local runtime = require "kafmoon.runtime"
local socket = require "socket"

local TYPE_A, NO_SUCH_NAME = 1, 3

local function reply(query, addresses)
  local name_end = query:find("%z", 13)
  local wants_ipv4 = query:byte(name_end + 2) == TYPE_A
  local answers = {}
  for i, address in ipairs(wants_ipv4 and addresses or {}) do
    local bytes = string.char(address:match "(%d+)%.(%d+)%.(%d+)%.(%d+)")
    answers[i] = "\192\12\0\1\0\1\0\0\0\0\0\4" .. bytes
  end
  local status = addresses[1] and 0 or NO_SUCH_NAME
  local header = query:sub(1, 2) .. string.char(0x85, 0x80 + status, 0, 1, 0, #answers, 0, 0, 0, 0)
  return header .. query:sub(13, name_end + 4) .. table.concat(answers), wants_ipv4
end

return function(addresses)
  local udp = assert(socket.udp4())
  assert(udp:setsockname("127.0.0.1", 0))
  local server = { addresses = addresses, lookups = 0 }
  server.address = "127.0.0.1:" .. select(2, udp:getsockname())
  local task = kafka.spawn(function()
    while runtime.wait_readable(udp:getfd()) do
      local query, host, port = udp:receivefrom()
      if server.addresses then
        local bytes, counts = reply(query, server.addresses)
        server.lookups = server.lookups + (counts and 1 or 0)
        udp:sendto(bytes, host, port)
      end
    end
  end)
  function server.close()
    task:cancel()
    task:wait()
    udp:close()
  end
  return server
end
