-- `produce` from a file and `consume` into one, against the sink.
local brokers = require "tools.bench.clients.brokers"
local files = require "spec.support.files"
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

-- Writes over a file that is in the cache already. In a virtual machine, getting new pages for one
-- can cost either program more than all of its own work, and varies threefold between runs.
local OVERWRITE = [[exec 3<>"$0" && "$@" >&3 && grep pos /proc/self/fdinfo/3]]

---@param argv any
---@param output string
---@return bench.Sample sample without its count of records
---@return number printed bytes
local function measure(argv, output)
  local figures = process.temporary_path()
  local words = List { "sh", "-c", OVERWRITE, output, "taskset", "-c", program.CLIENT_CPU }
  words:extend { "/usr/bin/time", "-o", figures, "-f", "%e %U %S %M" }
  local printed = process.output(words:extend(argv), { timeout = 600 }):match "%d+"
  local wall, user, system, rss = files.read(figures):match "(%S+) (%S+) (%S+) (%S+)"
  local sample = { wall_s = tonumber(wall), cpu_s = user + system, rss_kb = tonumber(rss) }
  return sample, assert(tonumber(printed))
end

---@param path string
---@param bytes number
---@return number? lines among its first bytes
local function count_lines(path, bytes)
  return tonumber(process.output { "sh", "-c", 'head -c "$1" "$0" | wc -l', path, bytes })
end

---@param row bench.Row|{ work: table<string, any> }
---@return bench.Session
return function(row)
  local work = shape.complete { mode = row.work.mode, value_bytes = row.work.value_bytes }
  local sink, count = brokers.sink(work), math.floor(FILE_BYTES / (work.value_bytes + 1))
  work.json = row.work.json
  local file = write_lines(work, work.json and 2 * count or count)
  local input = work.mode == "produce" and file or nil
  return {
    sample = function(contender)
      local before = sink.counts().produced
      local argv = command_line(contender, work, sink.arguments.address, count, input)
      local sample, printed = measure(argv, input and "/dev/null" or file)
      sample.records = input and sink.counts().produced - before or count_lines(file, printed) or 0
      assert(sample.records == count, ("%d records of %d"):format(sample.records, count))
      assert(input or printed >= count * (work.value_bytes + 1), "the values are cut short")
      return sample
    end,
    close = function()
      os.remove(file)
      sink.close()
    end,
  }
end
