-- Load from wrk, on one thread with 64 connections unless told otherwise.
local List = require "pl.List"
local process = require "spec.support.process"

local wrk = {}

local REPORT = [[
function done(summary, latency)
  local errors = summary.errors
  print(("requests=%d seconds=%f refused=%d broken=%d p50_us=%d p99_us=%d"):format(
    summary.requests, summary.duration / 1e6, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50), latency:percentile(99)))
end
]]

local Load = {}
Load.__index = Load

-- Takes `connections`, `prefix` (words before the command) and `seconds`, at most which it runs.
function wrk.start(url, settings)
  settings = settings or {}
  local argv = List(settings.prefix or {}):extend { "wrk", "-t", 1, "-d", settings.seconds or 120 }
  local script = process.temporary_file(REPORT, ".lua")
  argv:extend { "-c", settings.connections or 64, "-s", script, url }
  return setmetatable({ child = process.spawn(argv) }, Load)
end

-- Ends it, and returns the figures named in REPORT; `refused` counts statuses of 400 and above.
function Load:stop()
  self.child:signal "INT"
  local result, figures = self.child:wait(), {}
  for name, value in result.stdout:gmatch "([%w_]+)=(%S+)" do
    figures[name] = tonumber(value)
  end
  assert(figures.requests, result.stdout .. result.stderr)
  return figures
end

return wrk
