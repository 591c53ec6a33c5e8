-- What kafmoon's two drivers share. clients/shape.lua describes the arguments and the result.
local kafka = require "kafmoon"
local now = require("kafmoon.runtime").now

local harness = { now = now }

---@type table<string, any>
local work = {}
for _, argument in ipairs(arg) do
  local name, value = argument:match "^(.-)=(.*)$"
  work[name] = tonumber(value) or value
end
harness.work = work

---@type string[]
harness.topics = {}
for i = 1, work.topics do
  harness.topics[i] = work.topic .. "-" .. i
end

-- Small live tables, as an application's state would be.
harness.ballast = {}
while collectgarbage "count" < work.heap_mb * 1024 do
  harness.ballast[#harness.ballast + 1] =
    { id = #harness.ballast, name = "entry " .. #harness.ballast }
end

if work.jit == 0 then jit.off() end

function harness.client()
  return kafka.client {
    bootstrap_servers = work.address,
    security_protocol = work.certificate and "SSL",
    ssl_ca_location = work.certificate,
  }
end

local total_at_start, start_wall, start_cpu

---@param total number the records so far
---@return number deadline on the clock of `harness.now`
function harness.start_clocks(total)
  total_at_start, start_wall, start_cpu = total, now(), os.clock()
  return start_wall + work.seconds
end

---@param total number
function harness.stop_clocks(total)
  local wall, cpu = now() - start_wall, os.clock() - start_cpu
  io.write(
    ("records=%d total=%d wall_s=%f cpu_s=%f"):format(total - total_at_start, total, wall, cpu)
  )
end

---Ends the result's line, and stays for the peak memory to be read.
---@param figures? table<string, number>
function harness.finish(figures)
  for name, value in pairs(figures or {}) do
    io.write(" ", name, "=", value)
  end
  io.write "\n"
  io.flush()
  local _ = io.read()
end

return harness
