-- What can go wrong. Each fault strikes, and returns a description and a function that repairs it.
local Stage = require "tools.chaos.stage"
local system = require "system"

---@class chaos.Scene
---@field stage chaos.Stage
---@field fleet chaos.Fleet
---@field random fun(low: integer, high: integer): integer

---@alias chaos.Fault fun(scene: chaos.Scene): string, fun()?

---@type table<string, chaos.Fault>
local faults = {}

for name, repair in pairs { kill = "start", stop = "start", pause = "resume" } do
  faults[name .. "_broker"] = function(scene)
    local cluster, id = scene.stage.cluster, scene.random(1, Stage.BROKERS)
    cluster[name](cluster, id)
    return ("%s broker %d"):format(name, id), function()
      cluster[repair](cluster, id)
    end
  end
end

-- The internal topics are among them, so coordinators move too.
function faults.move_leaders(scene)
  local admin, moves, partitions = scene.stage.admin, {}, {}
  local shift = scene.random(1, Stage.BROKERS)
  for _, topic in ipairs(assert(admin:list_topics { internal = true })) do
    for index = 0, topic.partition_count - 1 do
      local replicas = {}
      for i = 1, Stage.BROKERS do
        replicas[i] = (index + shift + i) % Stage.BROKERS + 1
      end
      moves[#moves + 1] = { topic = topic.name, partition = index, replicas = replicas }
      partitions[#moves] = { topic = topic.name, partition = index }
    end
  end
  assert(not select(2, admin:reassign_partitions(moves)))
  assert(admin:elect_leaders(partitions)) -- a replica that is out of sync is passed over
  return "move leaders"
end

for name, signal in pairs { kill = "KILL", stop = "TERM" } do
  faults[name .. "_client"] = function(scene)
    local fleet = scene.fleet
    local worker = fleet.names[scene.random(1, #fleet.names)]
    fleet:signal(worker, signal)
    return name .. " " .. worker,
      function()
        fleet:await_end(worker)
        fleet:start(worker)
      end
  end
end

function faults.pause_client(scene)
  local worker = scene.fleet.names[scene.random(1, #scene.fleet.names)]
  local life, from = scene.fleet.current[worker], system.monotime()
  life.child:signal "STOP"
  return "pause " .. worker,
    function()
      life.child:signal "CONT"
      table.insert(life.pauses, { from = from, to = system.monotime() })
    end
end

for _, mode in ipairs { "delay", "split", "cut", "lose_replies", "stall", "refuse" } do
  faults[mode] = function(scene)
    local only = scene.random(0, Stage.BROKERS)
    local function set(wanted)
      for id = 1, Stage.BROKERS do
        if only == 0 or id == only then scene.stage:set_mode(id, wanted) end
      end
    end
    set(mode)
    return ("%s (%s)"):format(mode, only == 0 and "every broker" or "broker " .. only),
      function()
        set "pass"
      end
  end
end

return faults
