-- One seed: starts the clients, strikes and repairs in rounds, and gathers the history.
local Fleet = require "tools.chaos.fleet"
local checker = require "tools.chaos.checker"
local eventually = require "spec.support.eventually"
local faults = require "tools.chaos.faults"
local kafka = require "kafmoon"
local messages = require "spec.support.messages"
local real = require "spec.support.kafka"
local system = require "system"
local tablex = require "pl.tablex"

local PARTITIONS, PATIENCE = 3, 60

-- A round takes one fault from each list, so two brokers are never down together.
local KINDS = {
  { "delay", "split", "cut", "cut", "lose_replies", "lose_replies", "stall", "stall", "refuse" },
  { "kill_client", "kill_client", "pause_client", "stop_client", false },
  { "kill_broker", "stop_broker", "pause_broker", "move_leaders", "move_leaders", false, false },
}

---@class chaos.Plan
---@field seed integer
---@field rounds integer|string[][] how many, or the faults of each
---@field idempotence? boolean
---@field say? fun(text: string)

---@param scene chaos.Scene
---@param choices any[]
---@return any
local function pick(scene, choices)
  return choices[scene.random(1, #choices)]
end

---@param scene chaos.Scene
---@param plan chaos.Plan
---@param common table
---@return table<string, table>
local function workers(scene, plan, common)
  common.seed, common.bootstrap_servers = plan.seed, scene.stage.cluster.bootstrap_servers
  common.group_protocol = plan.seed % 2 == 1 and real.has "4.0" and "consumer" or "classic"
  common.assignor = pick(scene, { "cooperative-sticky", "cooperative-sticky", "range" })
  local settings = {}
  for i, delivery_timeout_ms in ipairs { 60000, 2000 } do
    for _, role in ipairs { "producer", "member", "copier" } do
      settings[role .. i] = tablex.update({ role = role }, common)
    end
    settings["producer" .. i].producer = {
      enable_idempotence = plan.idempotence,
      delivery_timeout_ms = delivery_timeout_ms,
      compression_type = pick(scene, { "none", "gzip", "snappy", "lz4", "zstd" }),
      batch_size = pick(scene, { 500, 1000000 }),
      linger_ms = pick(scene, { 0, 5, 50 }),
    }
  end
  return settings
end

---@param scene chaos.Scene
---@param names? string[]
---@return string[] descriptions
local function strike_and_repair(scene, names)
  local descriptions, repairs = {}, {}
  names = names or tablex.imap(function(kind)
    return pick(scene, kind)
  end, KINDS)
  for _, name in ipairs(names) do
    if name then
      descriptions[#descriptions + 1], repairs[#repairs + 1] = faults[name](scene)
      kafka.sleep(scene.random(0, 300) / 1000)
    end
  end
  kafka.sleep(scene.random(500, 4500) / 1000)
  for _, repair in ipairs(repairs) do
    repair()
  end
  return descriptions
end

---@param stage chaos.Stage
---@param group_id string
---@param commits table[]
local function watch_commits(stage, group_id, commits)
  while true do
    for _, commit in ipairs(stage.admin:group_offsets(group_id, { timeout = 1 }) or {}) do
      commit.time, commits[#commits + 1] = system.monotime(), commit
    end
    kafka.sleep(0.1)
  end
end

---Leaves it to the checker to say what is wrong if the wait runs out.
---@param fleet chaos.Fleet
---@param check fun(): any
---@return any
local function await(fleet, check)
  local ok, result = pcall(eventually, function()
    kafka.sleep(0.2)
    fleet:catch_up()
    return check()
  end, PATIENCE)
  assert(ok or result:find "still not so", result)
  return ok and result
end

---@param stage chaos.Stage
---@param plan chaos.Plan
---@return table<string, string[]> violations
---@return chaos.History|{ faults: string[], slowest: number }
return function(stage, plan)
  local cluster, say = stage.cluster, plan.say or function() end
  local input, output =
    cluster:topic { partitions = PARTITIONS }, cluster:topic { partitions = PARTITIONS }
  local scene = { stage = stage, random = messages.random(plan.seed) }
  local fleet = Fleet.new(workers(scene, plan, { input = input, output = output }))
  scene.fleet = fleet
  local history = {
    partitions = PARTITIONS,
    lives = fleet.lives,
    repairs = {},
    commits = {},
    faults = {},
    slowest = 0,
  }

  local watcher = assert(kafka.spawn(watch_commits, stage, input .. "-members", history.commits))

  local function resume(after)
    local time = system.monotime()
    table.insert(history.repairs, { time = time, faults = after })
    local seconds = await(fleet, function()
      return checker.resumption(history, time)
    end)
    say(("%s: %s"):format(after, seconds and ("traffic after %.1f s"):format(seconds) or "stuck"))
    cluster:heal()
    return seconds
  end

  local scripted = type(plan.rounds) == "table" and plan.rounds or {}
  local moving = resume "the start"
  for round = 1, tonumber(plan.rounds) or #scripted do
    if not moving then break end
    local struck = strike_and_repair(scene, scripted[round])
    moving = resume(table.concat(struck, ", "))
    tablex.insertvalues(history.faults, struck)
    history.slowest = math.max(history.slowest, moving or PATIENCE)
  end

  fleet:stop_all "producer"
  local function read_logs()
    history.input, history.output = stage:read(input), stage:read(output)
  end
  await(fleet, function()
    read_logs()
    return not moving or checker.is_drained(history)
  end)
  watcher:cancel()
  watcher:wait()
  fleet:stop_all()
  read_logs()
  assert(stage.admin:delete_topics { input, output })
  return checker.check(history), history
end
