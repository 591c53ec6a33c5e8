-- One sample of raw requests.
local harness = require "tools.bench.kafmoon.harness"
local kafka = require "kafmoon"

local client, listed = harness.client(), 0

harness.in_tasks(function()
  for _, topic in ipairs(assert(client:request("Metadata", { topics = kafka.null })).topics) do
    listed = listed + #topic.partitions
  end
end)
harness.finish { partitions_listed = listed }
client:close()
