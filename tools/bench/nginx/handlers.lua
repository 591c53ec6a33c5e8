-- What the worker does for each request. rows/nginx.lua puts one of these in each location.
local kafka = require "kafmoon"

local KEYS, TOPIC = 1024, "bench-1"

---@param address string
---@param value_bytes integer
---@return table<string, function>
return function(address, value_bytes)
  local options, keys, value = { bootstrap_servers = address }, {}, ("x"):rep(value_bytes)
  for i = 0, KEYS - 1 do
    keys[i] = ("%016d"):format(i)
  end
  local producer = kafka.client(options):producer()
  local requests, accepted = 0, 0

  local function next_key()
    requests = requests + 1
    return keys[requests % KEYS]
  end

  local function count(ok)
    if ok then accepted = accepted + 1 end
  end

  local handlers = { nothing = next_key }

  function handlers.send()
    count(producer:send(TOPIC, next_key(), value))
  end

  function handlers.send_sync()
    count(producer:send_sync(TOPIC, next_key(), value))
  end

  function handlers.headers()
    local headers = { trace = "0123456789abcdef", span = "01234567", source = "nginx" }
    count(producer:send(TOPIC, next_key(), value, { headers = headers }))
  end

  function handlers.on_delivery()
    producer:send(TOPIC, next_key(), value, {
      on_delivery = function(_, err)
        count(not err)
      end,
    })
  end

  function handlers.shared()
    local found = kafka.shared_producer("bench", { bootstrap_servers = address })
    count(found:send(TOPIC, next_key(), value))
  end

  function handlers.new_client()
    local client = kafka.client { bootstrap_servers = address }
    count(client:producer():send(TOPIC, next_key(), value))
  end

  function handlers.counts()
    return requests, accepted
  end

  return handlers
end
