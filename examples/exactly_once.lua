-- Copies a topic in capitals until SIGTERM. Each record is copied exactly once, however often the
-- program is killed.
--
--   luajit examples/exactly_once.lua BROKERS FROM TO
local kafka = require "kafmoon"

local brokers, from, to = ...
assert(to, "usage: exactly_once.lua BROKERS FROM TO")
local name = "copy-" .. from .. "-to-" .. to
local client = kafka.client { bootstrap_servers = brokers }
local producer = client:producer { transactional_id = name }
local consumer =
  client:consumer { group_id = name, group_instance_id = name, enable_auto_commit = false }

-- Ends whatever transaction the last run left open, which would hold back its offsets.
assert(producer:transaction(function() end))
assert(consumer:subscribe { from })

local stopping = false
kafka.on_signal("TERM", function()
  stopping = true
end)

local function copy(txn, batch)
  for record in batch:records() do
    txn:send(to, record.key, record.value and record.value:upper())
  end
  return txn:commit_offsets(consumer)
end

while not stopping do
  local batch = assert(consumer:poll(0.5))
  if batch.count > 0 then
    local _, err = producer:transaction(function(txn)
      return copy(txn, batch)
    end)
    -- After any other error the consumer has been rewound, and the records come again.
    if err and err.fatal then error(err) end
    if err then io.stderr:write("trying again after ", tostring(err), "\n") end
  end
end
assert(client:close())
