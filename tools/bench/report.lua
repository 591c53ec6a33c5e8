-- The results as Markdown.
local markdown_table = require "tools.docs.markdown_table"
local metrics = require "tools.bench.metrics"
local tablex = require "pl.tablex"

local report = {}

---Three significant digits.
---@param value number?
---@return string
local function figure(value)
  if not value then return "" end
  value = tonumber(("%.3g"):format(value))
  if value >= 1e6 then return ("%.3g M"):format(value / 1e6) end
  if value >= 1e4 then return ("%.3g k"):format(value / 1e3) end
  return ("%g"):format(value)
end

---How many times better kafmoon is than its best peer.
---@param row bench.Row
---@param cells table<string, bench.Cell>
---@return number? ratio
---@return boolean? partial a peer is missing, or comes from another run
local function ratio_of(row, cells)
  local metric, ours = metrics[row.metric], cells.kafmoon
  local lowest, partial = nil, false
  for _, name in ipairs(ours and (row.baseline and { row.baseline } or row.contenders) or {}) do
    partial = partial or not cells[name] or cells[name].run ~= ours.run
    if name ~= "kafmoon" and cells[name] then
      local ratio = (metric.of(ours) / metric.of(cells[name]))
        ^ (metric.lower_is_better and -1 or 1)
      lowest = math.min(lowest or ratio, ratio)
    end
  end
  return lowest, partial
end

---@param row bench.Row
---@param ratio number?
---@return string
local function show_ratio(row, ratio)
  if not ratio then return "" end
  return row.baseline and ("%.0f%%"):format(ratio * 100) or ("%.3gx"):format(ratio)
end

---@param row bench.Row
---@param cell bench.Cell?
---@return string
local function score(row, cell)
  return figure(cell and metrics[row.metric].of(cell))
end

---@param row bench.Row
---@param cells table<string, bench.Cell>
---@return string
function report.line(row, cells)
  local words = {}
  for _, name in ipairs(row.contenders) do
    if cells[name] then table.insert(words, name .. " " .. score(row, cells[name])) end
  end
  return ("%s: %s  %s"):format(
    row.name,
    table.concat(words, ", "),
    show_ratio(row, (ratio_of(row, cells)))
  )
end

---@class bench.Ratio
---@field row bench.Row
---@field ratio number

---The rows that have been measured against a peer.
---@param rows bench.Row[]
---@param results bench.Results
---@return bench.Ratio[]
function report.ratios(rows, results)
  local ratios = {}
  for _, row in ipairs(rows) do
    local ratio = not row.baseline and ratio_of(row, results[row.name] or {})
    if ratio then table.insert(ratios, { row = row, ratio = ratio }) end
  end
  return ratios
end

---@param rows bench.Row[]
---@param results bench.Results
---@return string
local function geometric_mean(rows, results)
  local sum, count = 0, 0
  for _, entry in ipairs(report.ratios(rows, results)) do
    if entry.row.metric == "per_cpu" and not entry.row.unit then
      sum, count = sum + math.log(entry.ratio), count + 1
    end
  end
  if count < 2 then return "" end
  local sentence =
    "\nOver the %d rows in records per CPU-second, the ratio's geometric mean is **%.2fx**.\n"
  return sentence:format(count, math.exp(sum / count))
end

---@param rows bench.Row[] of one group
---@param results bench.Results
---@return string
local function group_table(rows, results)
  local contenders, lines = {}, {}
  for _, row in ipairs(rows) do
    for _, name in ipairs(row.contenders) do
      if not tablex.find(contenders, name) then table.insert(contenders, name) end
    end
  end
  for i, row in ipairs(rows) do
    local line, cells = { row.title, row.unit or metrics[row.metric].unit }, results[row.name]
    for _, name in ipairs(contenders) do
      table.insert(line, score(row, cells[name]))
    end
    local ratio, partial = ratio_of(row, cells)
    local missed = ratio and row.target and ratio < row.target
    table.insert(
      line,
      ratio and ("**%s**%s"):format(show_ratio(row, ratio), partial and " †" or "") or ""
    )
    table.insert(line, show_ratio(row, row.target) .. (missed and ", missed" or ""))
    lines[i] = line
  end
  local headings = tablex.insertvalues(
    { "Work", "Unit", unpack(contenders) },
    { "Ratio", "Target" }
  )
  return ("### %s\n\n%s"):format(rows[1].group, markdown_table(headings, lines, 2))
end

---A table for each group, with the ratio beside its target.
---@param rows bench.Row[]
---@param results bench.Results
---@return string
function report.summary(rows, results)
  local groups, by_name = {}, {}
  for _, row in ipairs(rows) do
    if results[row.name] then
      if not by_name[row.group] then
        by_name[row.group] = {}
        table.insert(groups, by_name[row.group])
      end
      table.insert(by_name[row.group], row)
    end
  end
  local text = table.concat(tablex.imap(group_table, groups, results), "\n")
  if text:find "†" then
    text = text .. "\n† A peer is missing, or was measured in another run.\n"
  end
  return text .. geometric_mean(rows, results)
end

---Everything about each median sample.
---@param rows bench.Row[]
---@param results bench.Results
---@return string
function report.details(rows, results)
  local lines = {}
  for _, row in ipairs(rows) do
    for _, name in ipairs(row.contenders) do
      local cell = (results[row.name] or {})[name]
      if cell then
        table.insert(lines, {
          "`" .. row.name .. "`",
          name,
          cell.tuning or "",
          figure(metrics.rate.of(cell)),
          figure(cell.cpu_s and metrics.per_cpu.of(cell)),
          figure(cell.p50_us),
          figure(cell.p99_us),
          figure(cell.rss_kb and metrics.memory.of(cell)),
          figure(cell.wire_bytes),
          ("%.0f%%"):format(100 * (cell.high - cell.low) / metrics[row.metric].of(cell)),
        })
      end
    end
  end
  local headings =
    { "Row", "Client", "Tuning", "Records/s", "Per CPU-second", "p50 µs", "p99 µs" }
  return markdown_table(
    tablex.insertvalues(headings, { "Peak MB", "Bytes a record", "Spread" }),
    lines,
    3
  )
end

return report
