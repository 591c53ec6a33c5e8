-- Runs a script in a process of its own, against a mock in this one.
local eventually = require "spec.support.eventually"
local process = require "spec.support.process"

local PRELUDE = [[
local kafka = require "kafmoon"
local ffi = require "ffi"
io.stdout:setvbuf "no"
ffi.cdef "int fork(void), waitpid(int, int *, int), usleep(unsigned), raise(int);"
local function connect(options)
  options = options or {}
  options.bootstrap_servers = %q
  return kafka.client(options)
end
local function descriptors()
  local count = 0
  for _ in require("lfs").dir "/proc/self/fd" do count = count + 1 end
  return count
end
]]

local script = {}

function script.spawn(cluster, source, options)
  return process.spawn(process.lua(PRELUDE:format(cluster.bootstrap_servers) .. source, options))
end

function script.run(cluster, source, options)
  return script.spawn(cluster, source, options):wait(60)
end

function script.await_output(child, text)
  eventually(function()
    return child:stdout():find(text, 1, true), child:stderr()
  end)
end

return script
