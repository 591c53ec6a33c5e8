-- What a row can be judged by.

---@class bench.Sample
---@field records number
---@field wall_s number
---@field cpu_s? number
---@field rss_kb? number
---@field p50_us? number
---@field p99_us? number
---@field wire_bytes? number for each record

---@class bench.Metric
---@field unit string
---@field of fun(sample: bench.Sample): number
---@field lower_is_better? boolean

---@type table<string, bench.Metric>
return {
  per_cpu = {
    unit = "records per CPU-second",
    of = function(sample)
      return sample.records / sample.cpu_s
    end,
  },
  rate = {
    unit = "records/s",
    of = function(sample)
      return sample.records / sample.wall_s
    end,
  },
  memory = {
    unit = "MB",
    lower_is_better = true,
    of = function(sample)
      return assert(sample.rss_kb) / 1024
    end,
  },
  time = {
    unit = "ms",
    lower_is_better = true,
    of = function(sample)
      return sample.wall_s * 1000
    end,
  },
}
