-- What scripts and the prompt find ready: kafka, client, admin, producer and, with --mock, cluster.
local failure = require "kafmoon.console.failure"
local kafka = require "kafmoon"
local log = require "kafmoon.log"

local globals = {}

---@param session kafmoon.console.Session
function globals.install(session)
  function kafka.client(options)
    return session:new_client(options)
  end
  rawset(_G, "kafka", kafka)
  rawset(_G, "cluster", session.cluster)

  if session.options.bootstrap_servers then
    local client = session:client()
    rawset(_G, "client", client)
    rawset(_G, "admin", client:admin())
    rawset(_G, "producer", failure.as_typed(client.producer, client))
  else
    local missing = { client = true, admin = true, producer = true }
    setmetatable(_G, {
      __index = function(_, name)
        if missing[name] then session:client() end -- raises, and says how to name a cluster
      end,
    })
  end

  -- The real one would skip the flush.
  local exit = os.exit
  rawset(os, "exit", function(status)
    rawset(os, "exit", exit)
    if status == nil or type(status) == "boolean" then status = status == false and 1 or 0 end
    local returned, closed = pcall(session.close, session)
    if not returned then log.write("error", "could not close: " .. tostring(closed)) end
    exit(status ~= 0 and status or returned and closed or 1)
  end)
end

return globals
