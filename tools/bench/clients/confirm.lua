-- Raises unless the broker saw what the client claims.
local eventually = require "spec.support.eventually"

---@param work table<string, any>
---@param sample table<string, number> gains `wire_bytes`
---@param before table<string, number>
---@param counts fun(): table<string, number>
return function(work, sample, before, counts)
  local after = counts()
  local function gained(name)
    return after[name] and after[name] - before[name]
  end
  local function expect(holds, objection)
    if not holds then error(("the client counts %d, but %s"):format(sample.total, objection), 0) end
  end

  expect(sample.records > 0, "none on the clock")
  if work.mode == "consume" or work.mode == "join" then
    local served = gained "fetched" or after.produced
    expect(sample.total <= served, "the broker served " .. served)
    expect(sample.value_bytes_read == sample.total * work.value_bytes, "not their bytes")
  elseif work.mode == "requests" then
    local partitions = sample.total * work.topics * work.partitions
    expect(sample.total <= gained "listings", "the broker answered " .. gained "listings")
    expect(sample.partitions_listed == partitions, "not their partitions")
  elseif work.mode == "transactions" and work.broker == "kafka" then
    -- Each commit takes an offset too, a moment after it is acknowledged.
    eventually(function()
      after = counts()
      local offsets = sample.total + sample.total / work.transaction_records
      return gained "produced" == offsets, ("%d offsets of %d"):format(gained "produced", offsets)
    end, 5)
  else
    expect(sample.total == gained "produced", "the broker got " .. gained "produced")
    local committed = (gained "commits" or 0) * work.transaction_records
    expect(work.mode ~= "transactions" or committed == sample.total, committed .. " were committed")
    sample.wire_bytes = after.produced_bytes and gained "produced_bytes" / sample.total
  end
end
