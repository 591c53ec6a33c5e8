-- Counters and latency percentiles, by node and by API.

---@class kafmoon.Counters
---@field requests integer written to a connection, retries included
---@field responses integer
---@field errors integer attempts that failed
---@field timeouts integer
---@field retries integer
---@field throttled_seconds number
---@field connects integer
---@field disconnects integer
---@field bytes_sent number
---@field bytes_received number
---@field slowest number
---@field buckets table<integer, integer> replies by the logarithm of their latency

---@class kafmoon.Stats
---@field nodes table<integer, kafmoon.Counters>
---@field apis table<string, kafmoon.Counters>
local Stats = {}
Stats.__index = Stats

local PER_API = {
  "requests",
  "responses",
  "errors",
  "timeouts",
  "retries",
  "throttled_seconds",
  "bytes_sent",
  "bytes_received",
}
local PER_NODE = { "connects", "disconnects", unpack(PER_API) }
local PERCENTILES = { p50 = 0.5, p90 = 0.9, p99 = 0.99, p999 = 0.999 }

-- Eight buckets for each doubling, from a microsecond up: a percentile is at most 9% too high.
local SCALE = 8 / math.log(2)

local made_on_demand = {
  __index = function(all, key)
    local counters = { slowest = 0, buckets = {} }
    for _, name in ipairs(PER_NODE) do
      counters[name] = 0
    end
    all[key] = counters
    return counters
  end,
}

---@return kafmoon.Stats
function Stats.new()
  local nodes, apis = setmetatable({}, made_on_demand), setmetatable({}, made_on_demand)
  return setmetatable({ nodes = nodes, apis = apis }, Stats)
end

---@param node integer?
---@param api string
---@param name string
---@param amount number
function Stats:add(node, api, name, amount)
  local by_api, by_node = self.apis[api], node and self.nodes[node]
  by_api[name] = by_api[name] + amount
  if by_node then by_node[name] = by_node[name] + amount end
end

---@param node integer
---@param api string
---@param bytes number
function Stats:request(node, api, bytes)
  local by_node, by_api = self.nodes[node], self.apis[api]
  by_node.requests, by_node.bytes_sent = by_node.requests + 1, by_node.bytes_sent + bytes
  by_api.requests, by_api.bytes_sent = by_api.requests + 1, by_api.bytes_sent + bytes
end

---@param counters kafmoon.Counters
---@param bucket integer
---@param seconds number
---@param bytes integer
local function count_response(counters, bucket, seconds, bytes)
  counters.responses = counters.responses + 1
  counters.bytes_received = counters.bytes_received + bytes
  counters.buckets[bucket] = (counters.buckets[bucket] or 0) + 1
  counters.slowest = math.max(counters.slowest, seconds)
end

---@param node integer
---@param api string
---@param seconds number
---@param bytes integer
function Stats:response(node, api, seconds, bytes)
  local bucket = math.ceil(math.log(math.max(seconds * 1e6, 1)) * SCALE)
  count_response(self.nodes[node], bucket, seconds, bytes)
  count_response(self.apis[api], bucket, seconds, bytes)
end

---Seconds by percentile, and `max`; empty before the first reply.
---@param counters kafmoon.Counters
---@return table<string, number>
function Stats.latency(counters)
  local latency, seen = {}, 0
  if counters.responses == 0 then return latency end
  for bucket = 0, table.maxn(counters.buckets) do
    seen = seen + (counters.buckets[bucket] or 0)
    for name, share in pairs(PERCENTILES) do
      if not latency[name] and seen >= share * counters.responses then
        latency[name] = math.min(math.exp(bucket / SCALE) / 1e6, counters.slowest)
      end
    end
  end
  latency.max = counters.slowest
  return latency
end

---@param all table<any, kafmoon.Counters>
---@param names string[]
---@return table<any, table>
local function summarise(all, names)
  local summaries = {}
  for key, counters in pairs(all) do
    summaries[key] = { latency = Stats.latency(counters) }
    for _, name in ipairs(names) do
      summaries[key][name] = counters[name]
    end
  end
  return summaries
end

---@param all table<any, table>
---@param name string
---@return number
local function sum(all, name)
  local total = 0
  for _, summary in pairs(all) do
    total = total + summary[name]
  end
  return total
end

---@return table
function Stats:report()
  ---@type table<string, any>
  local report = { nodes = summarise(self.nodes, PER_NODE), apis = summarise(self.apis, PER_API) }
  for _, name in ipairs(PER_API) do
    report[name] = sum(report.apis, name)
  end
  report.connects = sum(report.nodes, "connects")
  report.disconnects = sum(report.nodes, "disconnects")
  return report
end

return Stats
