-- `make chaos`: runs seeds on one cluster, and keeps the history of each that fails.
local Stage = require "tools.chaos.stage"
local argparse = require "argparse"
local cjson = require "cjson"
local dir = require "pl.dir"
local files = require "spec.support.files"
local tablex = require "pl.tablex"
local trial = require "tools.chaos.trial"

local SHOWN = 3

local parser = argparse("chaos")
parser:option("--seed", "The first seed.", "1"):convert(tonumber)
parser:option("--seeds", "How many.", "3"):convert(tonumber)
parser:option("--rounds", "Of faults, for each seed.", "5"):convert(tonumber)
parser:option("--idempotence", nil, "on"):choices { "on", "off" }
parser:option("--transactions", nil, "newest"):choices { "newest", "classic" }
local given = parser:parse()

---@param stage chaos.Stage
---@param history chaos.History
---@param folder string
local function keep(stage, history, folder)
  dir.makepath(folder)
  for _, life in ipairs(history.lives) do
    dir.copyfile(life.child.stdout_path, ("%s/%s.jsonl"):format(folder, life.name))
    files.write(("%s/%s.log"):format(folder, life.name), life.stderr)
  end
  for _, node in ipairs(stage.cluster.processes) do
    dir.copyfile(node.log, ("%s/node%d.log"):format(folder, node.id))
  end
  for _, part in ipairs { "input", "output", "repairs", "commits" } do
    files.write(
      ("%s/%s.jsonl"):format(folder, part),
      table.concat(tablex.imap(cjson.encode, history[part]), "\n")
    )
  end
end

---The errors that calls ended in, which show what the faults reached.
---@param history chaos.History
---@return string
local function tally_errors(history)
  local counts, parts = {}, {}
  for _, life in ipairs(history.lives) do
    local kinds = {}
    for _, event in ipairs(life.events) do
      if event.kind then kinds[event.id] = event.kind end
      if event.error then
        local key = ("%s %s%s"):format(
          kinds[event.id],
          event.error,
          event.maybe_applied and " (maybe applied)" or ""
        )
        counts[key] = (counts[key] or 0) + 1
      end
    end
  end
  for key, count in tablex.sort(counts) do
    parts[#parts + 1] = count .. " " .. key
  end
  return table.concat(parts, ", ")
end

io.stdout:setvbuf "line"
local stage = Stage.start(given.transactions == "classic")
local failed, fault_count, records, slowest = 0, 0, 0, 0
for seed = given.seed, given.seed + given.seeds - 1 do
  print("seed " .. seed)
  local violations, history = trial(stage, {
    seed = seed,
    rounds = given.rounds,
    idempotence = given.idempotence == "on",
    say = function(text)
      print("  " .. text)
    end,
  })
  print(("  %d records; errors: %s"):format(#history.input, tally_errors(history)))
  fault_count, records = fault_count + #history.faults, records + #history.input
  slowest = math.max(slowest, history.slowest)
  for rule, cases in tablex.sort(violations) do
    print(
      ("  FAILED, %s (%d): %s"):format(
        rule,
        #cases,
        table.concat(cases, "; ", 1, math.min(#cases, SHOWN))
      )
    )
  end
  if next(violations) then
    local folder = ("%s/chaos/seed-%d"):format(files.build, seed)
    keep(stage, history, folder)
    print("  its history is in " .. folder)
    failed = failed + 1
  end
end
stage:close()
local summary = "%d seeds passed, %d failed; %d faults, %d records; traffic resumed within %.1f s"
print(summary:format(given.seeds - failed, failed, fault_count, records, slowest))
os.exit(failed == 0 and 0 or 1)
