-- Measures the chosen rows, merges them into the saved results, and prints the tables.
local argparse = require "argparse"
local cjson = require "cjson"
local dir = require "pl.dir"
local chart = require "tools.bench.chart"
local files = require "spec.support.files"
local metrics = require "tools.bench.metrics"
local path = require "pl.path"
local report = require "tools.bench.report"
local stringx = require "pl.stringx"
local tablex = require "pl.tablex"
local utils = require "pl.utils"

---Each file in rows/ returns a list of these.
---@class bench.Row
---@field name string what ROWS matches
---@field title string
---@field group string the heading of its table
---@field metric string a key of metrics.lua
---@field contenders string[] "kafmoon" and its peers
---@field open fun(row: bench.Row): bench.Session
---@field headline? boolean part of the default run
---@field target? number for the ratio to the best peer
---@field baseline? string the ratio is to this contender, rather than to the best peer
---@field unit? string shown in place of the metric's own

---@class bench.Session
---@field sample fun(contender: string, seconds: number): bench.Sample raises if counts disagree
---@field close fun()

---@class bench.Cell: bench.Sample the median sample
---@field low number the metric's range over all samples
---@field high number
---@field run integer when the run began
---@field tuning? string

---@alias bench.Results table<string, table<string, bench.Cell>> by row, then by contender

local OUTPUT = files.build .. "/bench"
local SAVED = OUTPUT .. "/results.json"

local parser = argparse "make bench"
parser:option "--rows"
parser:option("--clients", nil, "")
parser:option("--seconds", nil, "1", tonumber)
parser:option("--repeats", nil, "3", tonumber)
parser:flag "--publish"
local settings = parser:parse()
local started = os.time()

---@return bench.Row[]
local function all_rows()
  local rows, sources = {}, dir.getfiles(files.root .. "/tools/bench/rows", "*.lua")
  table.sort(sources)
  for _, source in ipairs(sources) do
    tablex.insertvalues(rows, dofile(source))
  end
  return rows
end

---@param rows bench.Row[]
---@return bench.Row[]
local function select_rows(rows)
  local chosen = {}
  for _, selector in ipairs(stringx.split(settings.rows, ",")) do
    local matching = tablex.filter(rows, function(row)
      local set = row.headline and "headline" or "wide"
      return selector == "all" or selector == set or dir.fnmatch(row.name, selector)
    end)
    if #matching == 0 then
      local names = table.concat(tablex.imap(utils.string_lambda "|row| row.name", rows), "\n  ")
      utils.quit(
        2,
        "No row matches %s. Give headline, wide, all, or names with * in them:\n  %s",
        selector,
        names
      )
    end
    tablex.update(chosen, tablex.makeset(matching))
  end
  return tablex.filter(rows, function(row)
    return chosen[row]
  end)
end

---@param rows bench.Row[]
---@return table<string, boolean>
local function select_contenders(rows)
  local known = {}
  for _, row in ipairs(rows) do
    tablex.update(known, tablex.makeset(row.contenders))
  end
  if settings.clients == "" then return known end
  local wanted = stringx.split(settings.clients, ",")
  for _, name in ipairs(wanted) do
    if not known[name] then
      utils.quit(
        2,
        "No client is called %s. There are: %s",
        name,
        table.concat(tablex.keys(known), ", ")
      )
    end
  end
  return tablex.makeset(wanted)
end

---With an even count, the worse of the two in the middle.
---@param samples bench.Sample[]
---@param metric bench.Metric
---@return bench.Cell
local function median(samples, metric)
  table.sort(samples, function(a, b)
    return metric.of(a) < metric.of(b)
  end)
  local middle = (metric.lower_is_better and math.ceil or math.floor)((#samples + 1) / 2)
  local range = { low = metric.of(samples[1]), high = metric.of(samples[#samples]), run = started }
  return tablex.update(range, samples[middle])
end

---Takes turns between the contenders, so that a slow spell of the machine falls on them all.
---@param row bench.Row
---@param contenders string[]
---@param cells table<string, bench.Cell> updated; a contender that fails loses its cell
---@return boolean succeeded
local function measure(row, contenders, cells)
  local session, samples, failed = row.open(row), {}, {}
  for _ = 1, settings.repeats do
    for _, name in ipairs(contenders) do
      samples[name] = samples[name] or {}
      if not failed[name] then
        local measured, sample = pcall(session.sample, name, settings.seconds)
        table.insert(samples[name], sample)
        if not measured then
          failed[name] = true
          io.stderr:write(("%s FAILED in %s: %s\n"):format(name, row.name, sample))
        end
      end
    end
  end
  session.close()
  for _, name in ipairs(contenders) do
    cells[name] = not failed[name] and median(samples[name], metrics[row.metric]) or nil
  end
  return next(failed) == nil
end

---@param tables string
---@param drawing string
local function publish(tables, drawing)
  local page = files.root .. "/docs/performance.md"
  local before, after =
    files.read(page):match "^(.*<!%-%- results %-%->\n).*(<!%-%- end of results %-%->.*)$"
  files.write(page, ("%s\n%s\n%s"):format(assert(before, "the markers are missing"), tables, after))
  files.write(files.root .. "/docs/performance.svg", drawing)
end

if settings.seconds <= 0 or settings.repeats < 0 or settings.repeats % 1 ~= 0 then
  utils.quit(2, "SECONDS must be above 0, and REPEATS a whole number")
end
local rows = all_rows()
local chosen, wanted, succeeded = select_rows(rows), select_contenders(rows), true
dir.makepath(OUTPUT)
---@type bench.Results
local results = path.exists(SAVED) and cjson.decode(files.read(SAVED)) or {}

for _, row in ipairs(chosen) do
  local contenders = tablex.filter(row.contenders, function(name)
    return wanted[name]
  end)
  if settings.repeats > 0 and #contenders > 0 then
    results[row.name] = results[row.name] or {}
    succeeded = measure(row, contenders, results[row.name]) and succeeded
    files.write(SAVED, cjson.encode(results))
    io.stderr:write(
      ("%4d s  %s\n"):format(os.time() - started, report.line(row, results[row.name]))
    )
  end
end

local summary, details = report.summary(rows, results), report.details(rows, results)
local drawing = chart(report.ratios(rows, results))
files.write(OUTPUT .. "/results.md", summary .. "\n" .. details)
files.write(OUTPUT .. "/chart.svg", drawing)
if settings.publish then
  publish(
    ("%s\n<details>\n<summary>Every measurement</summary>\n\n%s\n</details>\n"):format(
      summary,
      details
    ),
    drawing
  )
end
io.write("\n", report.details(chosen, results), "\n", report.summary(chosen, results))
io.stderr:write(("\nAll saved rows are in %s/results.md and chart.svg\n"):format(OUTPUT))
os.exit(succeeded and 0 or 1)
