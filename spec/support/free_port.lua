local files = require "spec.support.files"
local socket = require "socket"

-- Below the kernel's ephemeral ports, so that no outgoing connection takes the port of a server
-- that is down for a while. Runs that share a machine start at different places.
local FIRST, COUNT = 10000, 22000
local cursor = tonumber(files.read("/proc/sys/kernel/random/uuid"):sub(1, 8), 16)

return function()
  for _ = 1, COUNT do
    cursor = cursor + 1
    local port = FIRST + cursor % COUNT
    local probe = socket.bind("127.0.0.1", port)
    if probe then
      probe:close()
      return port
    end
  end
  error "no port is free"
end
