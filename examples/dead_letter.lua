-- Sends each line of the input to a topic. A line that cannot be delivered goes to a second topic,
-- with the reason in a header.
--
--   luajit examples/dead_letter.lua BROKERS TOPIC DEAD_LETTER_TOPIC < lines.txt
local kafka = require "kafmoon"

local brokers, topic, dead_letters = ...
assert(dead_letters, "usage: dead_letter.lua BROKERS TOPIC DEAD_LETTER_TOPIC")
local client = kafka.client { bootstrap_servers = brokers }
local producer

local function bury(records, err)
  for _, record in ipairs(records) do
    -- Raising leaves the failure unhandled, so it is logged and `close` returns it.
    if record.topic == dead_letters then error(err) end
    local headers = { topic = record.topic, error = tostring(err) }
    assert(producer:send(dead_letters, record.key, record.value, { headers = headers }))
  end
end

producer = client:producer { on_error = bury }
for line in kafka.lines(io.stdin) do
  assert(producer:send(topic, nil, line))
end
assert(client:close())
