-- Runs one sample of each client.
local files = require "spec.support.files"
local java = require "spec.support.java"
local List = require "pl.List"
local process = require "spec.support.process"
local program = require "tools.bench.program"
local shape = require "tools.bench.clients.shape"
local stringx = require "pl.stringx"

local GRACE_SECONDS = 90

---@class bench.Driver
---@field run fun(work: table<string, any>, cpus: string): table<string, number>
---@field close? fun()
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
      run = function(work, cpus)
        return run_once({ path }, work, cpus)
      end,
    }
  end
end

---@type table<string, fun(): bench.Driver>
local drivers = { librdkafka = compiled "librdkafka", ["franz-go"] = compiled "franz-go" }

function drivers.kafmoon()
  return {
    untuned = true,
    run = function(work, cpus)
      local lua = files.root .. "/tools/lua"
      local argv = List(stringx.split(((os.getenv "WRAP" or "{}"):gsub("{}", lua))))
      local script = work.mode == "consume" and "consume" or "produce"
      return run_once(
        argv:append(("%s/tools/bench/kafmoon/%s.lua"):format(files.root, script)),
        work,
        cpus
      )
    end,
  }
end

-- One JVM serves all of a row's samples, and idles between them.
function drivers.java()
  local flags = { "-XX:+UseSerialGC", "-Xmx2g", "-Xms512m", "-Xmn256m" }
  local argv =
    java.command { class = "Driver", sources = "tools/bench/java", full_jit = true, flags = flags }
  local child = process.spawn(argv, { stdin = true })
  return {
    warm_ups = 3,
    run = function(work, cpus)
      process.run { "taskset", "--all-tasks", "--pid", "--cpu-list", cpus, child.pid }
      child:write(table.concat(shape.arguments(work), "\t") .. "\n")
      local figures = program.next_figures(child, work.seconds + GRACE_SECONDS)
      figures.rss_kb = program.peak_memory(child.pid)
      return figures
    end,
    close = function()
      child:signal "KILL"
      child:wait()
    end,
  }
end

return drivers
