local process = require "spec.support.process"
local stringx = require "pl.stringx"

-- The lines that kcat prints for a topic's committed records: each value, unless a format is given.
return function(cluster, topic, format, ...)
  local argv = { "kcat", "-C", "-e", "-q", "-b", cluster.bootstrap_servers, "-t", topic }
  for _, word in ipairs { "-X", "fetch.wait.max.ms=10", "-X", "check.crcs=true", ... } do
    table.insert(argv, word)
  end
  table.insert(argv, "-f" .. (format or "%s") .. "\n")
  local output = process.output(argv, { timeout = 120 })
  return output == "" and {} or setmetatable(stringx.split(output:sub(1, -2), "\n"), nil)
end
