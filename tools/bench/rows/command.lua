-- The `kafmoon` command beside kcat, as whole processes from start to exit.
local listing = require "tools.bench.command.listing"
local streaming = require "tools.bench.command.streaming"

local rows = {}

---@param fields table
local function row(fields)
  fields.name, fields.group = "command-" .. fields.name, "The command line"
  fields.contenders = { "kafmoon", "kcat" }
  table.insert(rows, fields)
end

for _, mode in ipairs { "produce", "consume" } do
  ---@param suffix string
  ---@param title string
  ---@param work table
  local function stream(suffix, title, work)
    work.mode = mode
    row {
      name = mode .. suffix,
      title = ("`%s`, %s"):format(mode, title),
      work = work,
      metric = "per_cpu",
      target = 2,
      headline = suffix == "",
      open = streaming,
    }
  end
  stream("", "a 1 GB file of 250 B lines", { value_bytes = 250 })
  stream("-100", "a 1 GB file of 100 B lines", { value_bytes = 100 })
  stream("-1k", "a 1 GB file of 1 KiB lines", { value_bytes = 1024 })
  if mode == "consume" then
    stream("-json", "1 GB of 250 B values as JSON", { value_bytes = 250, json = true })
  end
end

row {
  name = "topics",
  title = "`topics` beside `kcat -L`, 100 topics in Kafka",
  metric = "time",
  target = 1,
  headline = true,
  open = listing,
}

return rows
