-- `produce` from a file and `consume` into one, against the sink.
local brokers = require "tools.bench.clients.brokers"
local files = require "spec.support.files"
local lfs = require "lfs"
local List = require "pl.List"
local process = require "spec.support.process"
local program = require "tools.bench.program"
local shape = require "tools.bench.clients.shape"

local FILE_BYTES, TOPIC = 1e9, "bench-1"

-- The guarantees that kafmoon has by default. Larger queues only cost kcat more.
local KCAT = {
  produce = "-P -X enable.idempotence=true -X acks=all ",
  consume = "-C -q -o beginning -X check.crcs=true",
}

---The corpus over and over, a value on each line.
---@param work table<string, any>
---@param count integer
---@return string path
local function write_lines(work, count)
  local corpus, lines = files.read(work.corpus), {}
  for i = 1, work.corpus_count do
    lines[i] = corpus:sub((i - 1) * work.value_bytes + 1, i * work.value_bytes) .. "\n"
  end
  local path, block = process.temporary_path ".txt", table.concat(lines)
  local file = assert(io.open(path, "wb"))
  for _ = 1, math.floor(count / #lines) do
    assert(file:write(block))
  end
  assert(file:write(table.concat(lines, "", 1, count % #lines)))
  assert(file:close())
  return path
end

---@param contender string
---@param work table<string, any>
---@param address string
---@param count integer
---@param input? string
---@return any argv
local function command_line(contender, work, address, count, input)
  if contender == "kcat" then
    local argv =
      List { "kcat", "-b", address, "-t", TOPIC }:extend(List.split(KCAT[work.mode], " "))
    return argv:extend(input and { "-l", input } or { "-c", count, work.json and "-J" or nil })
  end
  local argv = List { files.root .. "/bin/kafmoon", "-b", address, work.mode, TOPIC }
  return argv:extend(input and { input } or { "-c", count, work.json and "--json" or nil })
end

---@param argv any
---@param cpus string
---@return bench.Sample sample without its count of records
---@return string output the path of what it printed
local function measure(argv, cpus)
  local figures, output = process.temporary_path(), process.temporary_path()
  local timed = List { "taskset", "-c", cpus, "/usr/bin/time", "-o", figures, "-f", "%e %U %S %M" }
  local redirected = List { "sh", "-c", 'exec "$@" >"$0"', output }
  process.output(redirected:extend(timed):extend(argv), { timeout = 600 })
  local wall, user, system, rss = files.read(figures):match "(%S+) (%S+) (%S+) (%S+)"
  return { records = 0, wall_s = tonumber(wall), cpu_s = user + system, rss_kb = tonumber(rss) },
    output
end

---@param row bench.Row|{ work: table<string, any> }
---@return bench.Session
return function(row)
  local work = shape.complete { mode = row.work.mode, value_bytes = row.work.value_bytes }
  local sink, count = brokers.sink(work), math.floor(FILE_BYTES / (work.value_bytes + 1))
  local input = work.mode == "produce" and write_lines(work, count) or nil
  work.json = row.work.json
  return {
    sample = function(contender)
      local before = sink.counts().produced
      local argv = command_line(contender, work, sink.arguments.address, count, input)
      local sample, output = measure(argv, program.CLIENT_CPU)
      if input then
        sample.records = sink.counts().produced - before
      else
        sample.records = tonumber(process.output({ "wc", "-l", output }):match "%d+") or 0
        local size = lfs.attributes(output, "size")
        assert(work.json or size == count * (work.value_bytes + 1), "wrong size: " .. size)
      end
      os.remove(output)
      assert(sample.records == count, ("%d records of %d"):format(sample.records, count))
      return sample
    end,
    close = function()
      if input then os.remove(input) end
      sink.close()
    end,
  }
end
