-- Runs one sample of each client.
local files = require "spec.support.files"
local java = require "spec.support.java"
local List = require "pl.List"
local process = require "spec.support.process"
local program = require "tools.bench.program"
local shape = require "tools.bench.clients.shape"
local stringx = require "pl.stringx"

local GRACE_SECONDS = 20

---@class bench.Driver
---@field run fun(work: table<string, any>, cpus: string): table<string, number>
---@field argv string[] starts it; without more arguments and input, it loads its client and ends
---@field warm_ups? integer samples of a second each, thrown away
---@field untuned? boolean runs with its defaults

---@param argv string[]
---@param work table<string, any>
---@param cpus string
---@return table<string, number>
local function run_once(argv, work, cpus)
  local command = List({ "taskset", "-c", cpus }):extend(argv):extend(shape.arguments(work))
  local child = process.spawn(command, { stdin = true })
  local ran, figures = pcall(program.next_figures, child, work.seconds + GRACE_SECONDS)
  if ran then
    figures.rss_kb = program.peak_memory(child.pid)
  else
    child:signal "KILL"
  end
  child:close_stdin()
  local ended = child:wait()
  if not ran then error(figures, 0) end
  assert(ended.status == 0, ended.stderr)
  if os.getenv "WRAP" then io.stderr:write(child.command, "\n", ended.stdout, ended.stderr) end
  return figures
end

---@param name string
---@return fun(): bench.Driver
local function compiled(name)
  return function()
    local path = program.build(name)
    return {
      argv = { path },
      run = function(work, cpus)
        return run_once({ path }, work, cpus)
      end,
    }
  end
end

---@type table<string, fun(row: bench.ClientRow?): bench.Driver>
local drivers = { librdkafka = compiled "librdkafka", ["franz-go"] = compiled "franz-go" }

local SCRIPTS = { ["round-trips"] = "produce", first = "produce" } -- the others have their own

function drivers.kafmoon()
  return {
    untuned = true,
    argv = { "luajit", "-l", "kafmoon", "-e", "" },
    run = function(work, cpus)
      local lua = files.root .. "/tools/lua"
      local argv = List(stringx.split(((os.getenv "WRAP" or "{}"):gsub("{}", lua))))
      local script = SCRIPTS[work.mode] or work.mode
      return run_once(
        argv:append(("%s/tools/bench/kafmoon/%s.lua"):format(files.root, script)),
        work,
        cpus
      )
    end,
  }
end

local warm_jvms = {}

-- One JVM serves all the samples of a mode, and idles between them, so that its code stays
-- compiled. Memory is measured in a new one with a small heap.
function drivers.java(row)
  local frugal = assert(row).metric == "memory"
  local flags = frugal and { "-Xmx128m" } or { "-Xmx2g", "-Xms512m", "-Xmn256m" }
  table.insert(flags, "-XX:+UseSerialGC")
  local argv =
    java.command { class = "Driver", sources = "tools/bench/java", full_jit = true, flags = flags }
  local purpose = frugal and "memory" or row.work.mode
  return {
    argv = argv,
    warm_ups = (warm_jvms[purpose] or frugal) and 1 or 4,
    run = function(work, cpus)
      local child = warm_jvms[purpose] or process.spawn(argv, { stdin = true })
      warm_jvms[purpose] = child
      process.run { "taskset", "--all-tasks", "--pid", "--cpu-list", cpus, child.pid }
      child:write(table.concat(shape.arguments(work), "\t") .. "\n")
      local ran, figures = pcall(program.next_figures, child, work.seconds + GRACE_SECONDS)
      if not ran then
        warm_jvms[purpose] = nil
        child:signal "KILL"
        error(figures, 0)
      end
      figures.rss_kb = program.peak_memory(child.pid)
      return figures
    end,
  }
end

return drivers
