-- Kafka's error codes by name.
local codes = {}

for _, row in ipairs(require "kafmoon.protocol.generated.error_codes") do
  codes[row[2]] = row[1]
end

return codes --[[@as table<string, integer>]]
