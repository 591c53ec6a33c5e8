-- What kafmoon's drivers share. clients/shape.lua describes the arguments and the result.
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
    batch_size = work.single == 1 and 0 or nil,
  }
end

---@return string[] keys
---@return string[] values
function harness.records()
  local keys, values = {}, {}
  for i = 1, 10007 do
    keys[i] = ("user-%011d"):format((i - 1) * 7919)
  end
  local corpus = assert(io.open(work.corpus, "rb"))
  for i = 1, work.corpus_count do
    values[i] = corpus:read(work.value_bytes)
  end
  corpus:close()
  return keys, values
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

---Repeats a step in each of many tasks, after doing it once off the clock.
---@param step fun(number: integer)
function harness.in_tasks(step)
  step(0)
  local deadline, steps, tasks = harness.start_clocks(1), 0, {}
  local function repeat_step()
    while now() < deadline do
      steps = steps + 1
      step(steps)
    end
  end
  for i = 1, work.tasks do
    tasks[i] = kafka.spawn(repeat_step)
  end
  assert(kafka.wait_all(tasks))
  harness.stop_clocks(steps + 1)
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
