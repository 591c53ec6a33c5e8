-- Building, pinning and talking to the programs that are measured.
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local process = require "spec.support.process"

local program = {}

---The CPUs that this run may use, as taskset takes them. Servers get the first, clients the last.
program.ALL_CPUS = files.read("/proc/self/status"):match "Cpus_allowed_list:%s*(%S+)"
program.SERVER_CPU = program.ALL_CPUS:match "^%d+"
program.CLIENT_CPU = program.ALL_CPUS:match "%d+$"

local built = {}

---Makes BUILD/bench/NAME.
---@param name string
---@return string path
function program.build(name)
  local target = ("%s/bench/%s"):format(os.getenv "BUILD" or "build", name)
  local options = { cwd = files.root, timeout = 900, env = { MAKEFLAGS = false } }
  built[name] = built[name] or process.output({ "make", "-s", target }, options)
  return files.build .. "/bench/" .. name
end

---Waits for the child's next line of name=number pairs.
---@param child table from process.spawn
---@param timeout number
---@return table<string, number>
function program.next_figures(child, timeout)
  local line, position
  eventually(function()
    local running = child:running()
    line, position = child:stdout():match("([%w_]+=[^\n]*)\n()", child.position)
    if not line and not running then
      error(
        ("status %d from %s\n%s"):format(child.status, child.command, child:stderr():sub(-3000)),
        0
      )
    end
    return line, "no result from " .. child.command .. "\n" .. child:stderr():sub(-3000)
  end, timeout)
  child.position = position
  local figures = {}
  for name, value in line:gmatch "([%w_]+)=(%S+)" do
    figures[name] = tonumber(value)
  end
  return figures
end

---The kernel's own figure: getrusage would carry the parent's peak across exec.
---@param pid integer
---@return number kilobytes
function program.peak_memory(pid)
  return (assert(tonumber(files.read("/proc/" .. pid .. "/status"):match "VmHWM:%s*(%d+)")))
end

return program
