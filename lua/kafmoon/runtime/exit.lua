-- The end of a script or a worker: a bounded time in which to deliver, commit and leave.
local Condition = require "kafmoon.runtime.condition"
local native = require "kafmoon.native"
local scheduler = require "kafmoon.runtime.scheduler"
local standalone = require "kafmoon.runtime.standalone"
local traces = require "kafmoon.runtime.traces"

---@class kafmoon.Participant
---@field exit_timeout number seconds
---@field exiting fun(self: any) called once; may not wait
---@field busy fun(self: any): boolean whether the exit should wait for it
---@field give_up fun(self: any) the time is over: fail and log what is left

local exit = {}

---How often a host that is exiting looks again.
exit.INTERVAL = 0.005
---A host that will be killed sooner lowers this bound on every `exit_timeout`.
exit.longest = math.huge

local LAST_WORDS = 1 -- seconds for callbacks to hear of what was given up

---Each participant, and whether it has been told.
---@type table<kafmoon.Participant, boolean>
local participants = {}
local busy_since, gave_up

table.insert(scheduler.resets, function()
  participants, busy_since, gave_up = {}, nil, false
end)

---@param participant kafmoon.Participant
function exit.join(participant)
  participants[participant] = participants[participant] or false
end

---@param participant kafmoon.Participant
function exit.leave(participant)
  participants[participant] = nil
end

---A copy, since they join and leave while they are being called.
---@return kafmoon.Participant[]
local function list()
  local all = {}
  for participant in pairs(participants) do
    all[#all + 1] = participant
  end
  return all
end

---Moves the exit along, and returns whether it is over. In nginx it may start again afterwards.
---@return boolean
function exit.advance()
  local now, timeout = native.km_now(), LAST_WORDS
  local busy = scheduler.has_work() or scheduler.callbacks_running > 0
  for _, participant in ipairs(list()) do
    if participants[participant] == false then
      participants[participant] = true
      participant:exiting()
      busy = true
    end
    busy = busy or participant:busy()
    timeout = math.max(timeout, participant.exit_timeout)
  end
  busy_since, timeout = busy_since or now, math.min(timeout, exit.longest)
  if busy and now < busy_since + (gave_up and LAST_WORDS or timeout) then return false end
  if not busy or gave_up then
    busy_since, gave_up = nil, false
    return true
  end
  busy_since, gave_up = now, true
  for _, participant in ipairs(list()) do
    if participant:busy() then participant:give_up() end
  end
  return false
end

---Starts the time for the exit afresh.
function exit.postpone()
  busy_since, gave_up = nil, false
end

local function block_until_over()
  local never = Condition.new()
  while not exit.advance() do
    local _, err = never:wait(native.km_now() + exit.INTERVAL)
    if err ~= Condition.EXPIRED then return end
  end
end

---Runs the whole exit now, blocking the thread: in nginx too, whose loop has stopped by then.
function exit.drain()
  if not scheduler.started() then return end
  local host = scheduler.host
  scheduler.host = standalone
  pcall(standalone.shield, block_until_over) -- Ctrl-C ends it, and C reports what is left
  scheduler.host = host
end

-- Runs when the Lua state closes.
exit.hook = newproxy(true)
getmetatable(exit.hook).__gc = function()
  if not scheduler.started() then return end
  scheduler.running, scheduler.forbidden = false, false
  traces.discard()
  exit.drain()
end

return exit
