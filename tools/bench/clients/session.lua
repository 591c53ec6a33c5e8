-- One client row: its broker, and each client warmed up, tuned and checked.
local brokers = require "tools.bench.clients.brokers"
local drivers = require "tools.bench.clients.drivers"
local metrics = require "tools.bench.metrics"
local program = require "tools.bench.program"
local shape = require "tools.bench.clients.shape"
local tablex = require "pl.tablex"

local TRIAL_SHARE = 0.4 -- of a sample's length

---@alias bench.Tuning { pinned: boolean?, roomy: boolean? }

---Raises unless the broker saw what the client claims.
---@param work table<string, any>
---@param sample table<string, number>
---@param before table<string, number>
---@param after table<string, number>
local function confirm(work, sample, before, after)
  assert(sample.records > 0, "no records")
  local claim = ("the client counts %d records, "):format(sample.total)
  if work.mode == "consume" then
    local served = after.fetched and after.fetched - before.fetched or after.produced
    assert(sample.total <= served, claim .. "but the broker served " .. served)
    assert(
      sample.value_bytes_read == sample.total * work.value_bytes,
      claim .. "but not their bytes"
    )
  else
    local received = after.produced - before.produced
    assert(sample.total == received, claim .. "but the broker got " .. received)
    sample.wire_bytes = after.produced_bytes
      and (after.produced_bytes - before.produced_bytes) / received
  end
end

---@param row bench.Row|{ work: table<string, any> }
---@return bench.Session
return function(row)
  local work, metric = shape.complete(row.work), metrics[row.metric]
  local broker = brokers[work.broker](work)
  tablex.update(work, broker.arguments)
  ---@type table<string, bench.Driver>, table<string, bench.Tuning>
  local opened, tunings = {}, {}

  ---@param driver bench.Driver
  ---@param seconds number
  ---@param tuning bench.Tuning
  ---@return bench.Sample
  local function run(driver, seconds, tuning)
    work.seconds, work.roomy = seconds, tuning.roomy and 1 or 0
    local before = broker.counts()
    ---@type table<string, any>
    local sample = driver.run(work, tuning.pinned and program.CLIENT_CPU or program.ALL_CPUS)
    confirm(work, sample, before, broker.counts())
    sample.tuning = (tuning.pinned and "pinned" or "free") .. (tuning.roomy and ", roomy" or "")
    return sample
  end

  ---Changes one thing at a time, and keeps each change that helps.
  ---@param driver bench.Driver
  ---@param seconds number
  ---@return bench.Tuning
  local function tune(driver, seconds)
    for _ = 1, math.max(driver.warm_ups or 0, broker.warm_ups or 0) do
      run(driver, 1, {})
    end
    broker.warm_ups = 0
    local function merit(tuning)
      local value = metric.of(run(driver, seconds * TRIAL_SHARE, tuning))
      return metric.lower_is_better and -value or value
    end
    local best, best_merit = {}, merit {}
    local buffers_matter = not driver.untuned and (work.mode == "produce" or work.mode == "consume")
    for _, change in ipairs(buffers_matter and { "pinned", "roomy" } or { "pinned" }) do
      local candidate = tablex.update({ [change] = true }, best)
      local candidate_merit = merit(candidate)
      if candidate_merit > best_merit then
        best, best_merit = candidate, candidate_merit
      end
    end
    return best
  end

  return {
    sample = function(name, seconds)
      opened[name] = opened[name] or drivers[name]()
      -- A profile should hold the sample alone.
      local profiled = name == "kafmoon" and os.getenv "WRAP"
      tunings[name] = tunings[name] or profiled and { pinned = true } or tune(opened[name], seconds)
      return run(opened[name], seconds, tunings[name])
    end,
    close = function()
      for _, driver in pairs(opened) do
        if driver.close then driver.close() end
      end
      broker.close()
    end,
  }
end
