-- Finds the broker for a call, and parks the call while that has to be looked up.
local Coordinators = require "kafmoon.client.coordinators"
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

---@class kafmoon.Router
---@field core kafmoon.Core
---@field coordinators kafmoon.Coordinators
---@field parked kafmoon.Call[] oldest first; may hold calls that have ended
---@field parked_count integer of those that have not
local Router = {}
Router.__index = Router

-- A new topic takes a moment to reach every broker's metadata.
local NEW_TOPIC_PATIENCE = 1

local STALE_LEADER = {
  UNKNOWN_TOPIC_OR_PARTITION = true,
  UNKNOWN_TOPIC_ID = true,
  LEADER_NOT_AVAILABLE = true,
  NOT_LEADER_OR_FOLLOWER = true,
  FENCED_LEADER_EPOCH = true,
  KAFKA_STORAGE_ERROR = true,
}
local STALE_COORDINATOR = { NOT_COORDINATOR = true, COORDINATOR_NOT_AVAILABLE = true }

---@param core kafmoon.Core
---@return kafmoon.Router
function Router.new(core)
  local self = { core = core, coordinators = Coordinators.new(core), parked = {}, parked_count = 0 }
  return setmetatable(self, Router)
end

---Whether metadata has come that was asked for after the call was parked.
---@param call kafmoon.Call
---@param answered integer
---@return boolean
local function is_fresh(call, answered)
  return answered > (call.parked_at or math.huge)
end

---@param call kafmoon.Call
---@return integer? node
---@return kafmoon.Error? why there is none, once that is known
---@return boolean? final it is no use waiting
function Router:find_leader(call)
  local metadata, name, index = self.core.metadata, call.how.leader[1], call.how.leader[2]
  local interest = metadata:touch(name)
  if interest.doubted then return nil end
  local topic = metadata.topics[name]
  local partition = topic and topic.partitions[index]
  if partition and partition.leader >= 0 then return partition.leader end
  metadata:refresh()
  if not (topic and is_fresh(call, interest.answered)) then return nil end

  local where = { topic = name, partition = index }
  if partition then
    local message = ("partition %d of %s has no leader"):format(index, name)
    return nil, errors.new("LEADER_NOT_AVAILABLE", message, where), false
  end
  local message = "topic %s has %d partitions, so none with the number %d"
  message = message:format(name, topic.partition_count, index)
  local err = topic.error or errors.new("UNKNOWN_TOPIC_OR_PARTITION", message, where)
  local missing = err.name == "UNKNOWN_TOPIC_OR_PARTITION"
  return nil, err, missing and runtime.now() > call.started + NEW_TOPIC_PATIENCE
end

---@param call kafmoon.Call
---@return kafmoon.Connection|false|nil connection false for any
---@return kafmoon.Error? why there is none, once that is known
---@return boolean? final it is no use waiting
function Router:find(call)
  local core, how = self.core, call.how
  local metadata, node, err, final = core.metadata, how.node, nil, nil
  if how.leader then
    node, err, final = self:find_leader(call)
  elseif how.coordinator then
    node = self.coordinators:find(how.coordinator)
  elseif how.controller or (how.lane and not node) then
    node = metadata.controller
    if not how.controller then node = next(metadata.brokers) end
    if not node then metadata:refresh() end
  elseif not node then
    return false
  end
  if not node then return nil, err, final end

  local connection = core.connections:to(node, how.lane)
  if connection then return connection end
  if node >= 0 and not is_fresh(call, metadata.refresher.answered) then
    return metadata:refresh()
  end
  return nil,
    errors.new("UNKNOWN_NODE", "the cluster has no broker " .. node, { node = node }),
    true
end

---@param call kafmoon.Call
---@return kafmoon.Error? refusal if the client is closed or a queue is full
function Router:route(call)
  local core, direct = self.core, call.how.connection
  if core.closed then return errors.new("CLOSED", "the client has been closed") end
  if direct then return call:send(direct) end
  local connection, err, final = self:find(call)
  if connection ~= nil then return call:enqueue(connection) end
  if final then return err end
  call:aim_at(false)
  if self.parked_count >= core.options.max_queued_requests then return call:overflow("metadata") end
  call.stage, call.parked_at = "routing", core.metadata.refresher.asked
  self.parked[#self.parked + 1], self.parked_count = call, self.parked_count + 1
end

---@param call kafmoon.Call
function Router:unpark(call)
  if not call.parked_at then return end
  call.parked_at, self.parked_count = nil, self.parked_count - 1
  self.core.room:notify()
end

---@param call kafmoon.Call
---@param failure? kafmoon.Error
---@return boolean still_parked
function Router:reconsider(call, failure)
  local connection, err, final = self:find(call)
  err = err or failure
  if connection == nil and not final and (not err or call:waits_out(err)) then return true end
  self:unpark(call)
  if connection ~= nil then err = call:enqueue(connection) end
  if err then call:attempt_failed(err) end
  return false
end

---Looks at the parked calls again, as a lookup has ended.
---@param failure? kafmoon.Error
---@param coordinator? string whose lookup it was; otherwise metadata's
function Router:release(failure, coordinator)
  local parked, kept = self.parked, {}
  self.parked = {}
  for _, call in ipairs(parked) do
    local wanted = call.how.coordinator and Coordinators.key(call.how.coordinator)
    if call.parked_at and (wanted ~= coordinator or self:reconsider(call, failure)) then
      kept[#kept + 1] = call
    end
  end
  for _, call in ipairs(self.parked) do
    kept[#kept + 1] = call
  end
  self.parked = kept
end

---What a parked call is waiting for.
---@param call kafmoon.Call
---@return string
function Router:awaited(call)
  local how, awaited = call.how, "the cluster's metadata"
  if how.leader then
    awaited = ("the leader of partition %d of %s"):format(how.leader[2], how.leader[1])
  end
  if how.coordinator then awaited = "the coordinator of " .. Coordinators.key(how.coordinator) end
  if call.obstacle then return awaited end
  return ("%s, which waits for %s"):format(awaited, self.core.connections:describe_wait())
end

---Forgets whatever the error shows to be out of date about the call's destination.
---@param call kafmoon.Call
---@param err kafmoon.Error
function Router:doubt(call, err)
  local how, metadata = call.how, self.core.metadata
  local unreachable = err.code < -1 and not err.deliberate
  if how.coordinator and (unreachable or STALE_COORDINATOR[err.name]) then
    self.coordinators:forget(how.coordinator, call.node)
  elseif how.leader and STALE_LEADER[err.name] then
    metadata:doubt(how.leader[1])
  elseif how.controller and err.name == "NOT_CONTROLLER" then
    metadata.controller = nil
  end
  local is_lookup = how.internal or how.connection
  if unreachable and not (is_lookup or err.fatal) then metadata:refresh() end
end

return Router
