-- The time from start to exit of a command that lists a real cluster's topics.
local cjson = require "cjson"
local files = require "spec.support.files"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local TOPICS, PARTITIONS, WARM_UP_RUNS, RUNS = 100, 3, 20, 40

---@return bench.Session
return function()
  local cluster, names = real.start { full_jit = true }, {}
  for i = 1, TOPICS do
    names[i] = "topic-" .. i
  end
  local client = kafka.client { bootstrap_servers = cluster.bootstrap_servers }
  local admin = client:admin() --[[@as any]]
  assert(not select(2, admin:create_topics(names, { partitions = PARTITIONS })))
  client:close()
  local commands = {
    kafmoon = { files.root .. "/bin/kafmoon", "-b", cluster.bootstrap_servers, "topics" },
    kcat = { "kcat", "-b", cluster.bootstrap_servers, "-L" },
  }
  return {
    sample = function(contender)
      local _, listed = process.output(commands[contender]):gsub("topic%-%d+", "")
      assert(listed == TOPICS, "it lists " .. listed .. " topics")
      local path, line =
        process.temporary_path(), "'" .. table.concat(commands[contender], "' '") .. "'"
      process.output {
        "hyperfine",
        "-N",
        "-w",
        WARM_UP_RUNS,
        "-r",
        RUNS,
        "--export-json",
        path,
        line,
      }
      local result = cjson.decode(files.read(path)).results[1]
      return { records = 1, wall_s = result.median, cpu_s = result.user + result.system }
    end,
    close = function()
      cluster:close()
    end,
  }
end
