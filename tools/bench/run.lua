-- Measures the chosen rows, merges them into the saved results, and prints the tables.
local argparse = require "argparse"
local cjson = require "cjson"
local dir = require "pl.dir"
local chart = require "tools.bench.chart"
local files = require "spec.support.files"
local metrics = require "tools.bench.metrics"
local path = require "pl.path"
local process = require "spec.support.process"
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
local SAMPLE_SECONDS = { headline = 0.7, wide = 0.4 }
-- A share of a baseline is near 100%, so its noise matters more.
local REPEATS, BASELINE_REPEATS = 3, 7

local parser = argparse "make bench"
parser:option "--rows"
parser:option("--clients", nil, "")
parser:option("--seconds", nil, nil, tonumber)
parser:option("--repeats", nil, nil, tonumber)
parser:flag "--publish"
local settings = parser:parse()
local started = os.time()

---@param row bench.Row
---@return string
local function set_of(row)
  return row.headline and "headline" or "wide"
end

---@return bench.Row[] rows the headline ones first
local function all_rows()
  local sets, sources =
    { headline = {}, wide = {} }, dir.getfiles(files.root .. "/tools/bench/rows", "*.lua")
  table.sort(sources)
  for _, source in ipairs(sources) do
    for _, row in ipairs(dofile(source)) do
      table.insert(sets[set_of(row)], row)
    end
  end
  return tablex.insertvalues(sets.headline, sets.wide)
end

---@param rows bench.Row[]
---@param results bench.Results
---@return bench.Row[]
local function select_rows(rows, results)
  if settings.rows == "missing" then
    return tablex.filter(rows, function(row)
      return tablex.size(results[row.name] or {}) < #row.contenders
    end)
  end
  local chosen = {}
  for _, selector in ipairs(stringx.split(settings.rows, ",")) do
    local matching = tablex.filter(rows, function(row)
      return selector == "all" or selector == set_of(row) or dir.fnmatch(row.name, selector)
    end)
    if #matching == 0 then
      local names = table.concat(tablex.imap(utils.string_lambda "|row| row.name", rows), "\n  ")
      utils.quit(
        2,
        "No row matches %s. Give headline, wide, all, missing, or names with * in them:\n  %s",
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
  local seconds, samples, failed = settings.seconds or SAMPLE_SECONDS[set_of(row)], {}, {}
  local opened, session = pcall(row.open, row)
  if not opened then
    io.stderr:write(("%s FAILED: %s\n"):format(row.name, session))
    return false
  end
  for _ = 1, settings.repeats or row.baseline and BASELINE_REPEATS or REPEATS do
    for _, name in ipairs(contenders) do
      samples[name] = samples[name] or {}
      if not failed[name] then
        local measured, sample = pcall(session.sample, name, seconds)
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

---@return string
local function machine()
  return ("Measured on %s cores (%s) with %s.\n"):format(
    process.output({ "nproc" }):match "%d+",
    files.read("/proc/cpuinfo"):match "model name%s*: ([^\n]+)" or jit.arch,
    jit.version
  )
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

if (settings.seconds or 1) <= 0 or not tostring(settings.repeats or 0):find "^%d+$" then
  utils.quit(2, "SECONDS must be above 0, and REPEATS a whole number")
end
dir.makepath(OUTPUT)
-- A whole run starts afresh, so that `missing` can take it up where it stopped.
if settings.rows == "all" and settings.clients == "" and settings.repeats ~= 0 then
  os.remove(SAVED)
end
---@type bench.Results
local results = path.exists(SAVED) and cjson.decode(files.read(SAVED)) or {}
local rows = all_rows()
local chosen, wanted, succeeded = select_rows(rows, results), select_contenders(rows), true

for _, row in ipairs(chosen) do
  local contenders = tablex.filter(row.contenders, function(name)
    return wanted[name]
  end)
  if settings.repeats ~= 0 and #contenders > 0 then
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
    ("%s\n%s\n<details>\n<summary>Every measurement</summary>\n\n%s\n</details>\n"):format(
      machine(),
      summary,
      details
    ),
    drawing
  )
end
io.write("\n", report.details(chosen, results), "\n", report.summary(chosen, results))
io.stderr:write(("\nAll saved rows are in %s/results.md and chart.svg\n"):format(OUTPUT))
os.exit(succeeded and 0 or 1)
