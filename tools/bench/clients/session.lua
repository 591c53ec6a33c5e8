-- One client row: its broker, and each client warmed up, tuned and checked.
local brokers = require "tools.bench.clients.brokers"
local confirm = require "tools.bench.clients.confirm"
local drivers = require "tools.bench.clients.drivers"
local metrics = require "tools.bench.metrics"
local program = require "tools.bench.program"
local shape = require "tools.bench.clients.shape"
local tablex = require "pl.tablex"

local TRIAL_SHARE = 0.5 -- of a sample's length

---@alias bench.Tuning { pinned: boolean?, roomy: boolean? }

---@class bench.ClientRow: bench.Row
---@field work table<string, any>

local ROOMY_MODES = { produce = true, consume = true, tasks = true }

---@param row bench.ClientRow
---@return bench.Session
return function(row)
  local work, metric = shape.complete(row.work), metrics[row.metric]
  local broker = brokers[work.broker](work)
  tablex.update(work, broker.arguments)
  ---@type table<string, bench.Driver>, table<string, bench.Tuning>
  local opened, tunings = {}, {}
  local runs = 0
  local buffers_matter = ROOMY_MODES[work.mode] and work.single == 0 and row.metric ~= "memory"

  ---@param driver bench.Driver
  ---@param seconds number
  ---@param tuning bench.Tuning
  ---@return bench.Sample
  local function run(driver, seconds, tuning)
    runs = runs + 1
    work.seconds, work.roomy, work.id = seconds, tuning.roomy and 1 or 0, "bench-" .. runs
    local before = broker.counts()
    ---@type table<string, any>
    local sample = driver.run(work, tuning.pinned and program.CLIENT_CPU or program.ALL_CPUS)
    confirm(work, sample, before, broker.counts)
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
    -- kafmoon has one thread, so pinning can only matter to its records/s.
    if driver.untuned and row.metric ~= "rate" then return { pinned = true } end
    local function merit(tuning)
      local value = metric.of(run(driver, seconds * TRIAL_SHARE, tuning))
      return metric.lower_is_better and -value or value
    end
    local best, best_merit = {}, merit {}
    local try_roomy = buffers_matter and not driver.untuned
    for _, change in ipairs(try_roomy and { "pinned", "roomy" } or { "pinned" }) do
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
      opened[name] = opened[name] or drivers[name](row)
      -- A profile should hold the sample alone.
      local profiled = name == "kafmoon" and os.getenv "WRAP"
      tunings[name] = tunings[name] or profiled and { pinned = true } or tune(opened[name], seconds)
      return run(opened[name], seconds, tunings[name])
    end,
    close = broker.close,
  }
end
