-- Which broker coordinates each group or transactional id.
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

---@alias kafmoon.Coordinated { group?: string, transaction?: string }

---@class kafmoon.CoordinatorLookup
---@field owner kafmoon.Coordinators
---@field wanted kafmoon.Coordinated
---@field node? integer
---@field busy boolean a request is on its way, or the pause after one
---@field failures integer in a row
---@field not_before number

---@class kafmoon.Coordinators
---@field core kafmoon.Core
---@field lookups table<string, kafmoon.CoordinatorLookup>
---@field count integer
local Coordinators = {}
Coordinators.__index = Coordinators

local FIRST_BATCHED_VERSION = 4
local MOST_REMEMBERED = 10000

---@param core kafmoon.Core
---@return kafmoon.Coordinators
function Coordinators.new(core)
  return setmetatable({ core = core, lookups = {}, count = 0 }, Coordinators)
end

---@param wanted kafmoon.Coordinated
---@return string
function Coordinators.key(wanted)
  return wanted.group and "group " .. wanted.group or "transactional id " .. wanted.transaction
end

---@param lookup kafmoon.CoordinatorLookup
---@param version integer
---@return table
local function request(lookup, version)
  local name, key_type =
    lookup.wanted.group or lookup.wanted.transaction, lookup.wanted.group and 0 or 1
  if version < FIRST_BATCHED_VERSION then return { key = name, key_type = key_type } end
  return { coordinator_keys = { name }, key_type = key_type }
end

---@param lookup kafmoon.CoordinatorLookup
---@param response? table
---@param err? kafmoon.Error
---@param call kafmoon.Call
local function answered(lookup, response, err, call)
  local core, key = lookup.owner.core, Coordinators.key(lookup.wanted)
  if core.closed then return end
  local found = response
    and (call.version < FIRST_BATCHED_VERSION and response or response.coordinators[1])
  if found and found.node_id >= 0 then
    core.connections:learn(found.node_id, found.host, found.port)
    lookup.node, lookup.failures = found.node_id, 0
  else
    err = err or errors.new("COORDINATOR_NOT_AVAILABLE", call.address .. " named no coordinator")
    -- Whatever became of the lookup, the requests that wait for it have not been sent.
    err = errors.with(err, { maybe_applied = false, response = false })
    lookup.failures = lookup.failures + 1
  end
  lookup.busy, lookup.not_before = false, runtime.now() + core:backoff(lookup.failures - 1)
  core.router:release(not call.expired and err or nil, key)
end

---@param lookup kafmoon.CoordinatorLookup
local function ask(lookup)
  local core = lookup.owner.core
  local how = core:lookup_how(lookup.failures)
  how.check = true
  core:submit("FindCoordinator", request, how, answered, lookup)
end

---The coordinator if it is known. If not, the router hears when the lookup has ended.
---@param wanted kafmoon.Coordinated
---@return integer?
function Coordinators:find(wanted)
  local key = Coordinators.key(wanted)
  local lookup = self.lookups[key]
  if not lookup then
    if self.count >= MOST_REMEMBERED then self:forget_settled() end
    wanted = { group = wanted.group, transaction = wanted.transaction }
    lookup = { owner = self, wanted = wanted, busy = false, failures = 0, not_before = 0 }
    self.lookups[key], self.count = lookup, self.count + 1
  end
  if lookup.node or lookup.busy then return lookup.node end
  lookup.busy = true
  runtime.timer(ask, lookup):start(lookup.not_before)
end

function Coordinators:forget_settled()
  for key, lookup in pairs(self.lookups) do
    if not lookup.busy then
      self.lookups[key], self.count = nil, self.count - 1
    end
  end
end

---@param wanted kafmoon.Coordinated
---@param node? integer only if it is still this one
function Coordinators:forget(wanted, node)
  local lookup = self.lookups[Coordinators.key(wanted)]
  if lookup and lookup.node == (node or lookup.node) then lookup.node = nil end
end

return Coordinators
