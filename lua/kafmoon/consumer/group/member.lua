-- Membership of a group, under either protocol. Heartbeats and rebalances each have a workflow,
-- so that neither waits for the other, and a timer watches for a member that has fallen silent.
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

---@class kafmoon.GroupProtocol
---@field heartbeat fun(self): number sends one if that makes sense; returns the seconds to the next
---@field wants_rebalance fun(self): boolean
---@field rebalance fun(self)
---@field reconsider fun(self): boolean? the topics may have changed; true if metadata is lacking
---@field forget fun(self) the partitions are lost
---@field leave fun(self, deadline: number)
---@field parked? boolean a request of ours waits at the coordinator, which keeps the session alive

---@class kafmoon.Member
---@field engine kafmoon.ConsumerEngine
---@field protocol kafmoon.GroupProtocol
---@field id string
---@field generation integer the member epoch under KIP-848; -1 outside the group
---@field incarnation integer rises when membership ends, which makes answers under way void
---@field contact_at number
---@field settled_at? number when the latest rebalance ended
---@field absent boolean it left because the script stopped asking for records
---@field stopped boolean
---@field failures integer
---@field hurried boolean
---@field wake table a condition for both workflows
---@field heartbeat_lane table so that a slow Produce to the same broker delays no heartbeat
---@field watchdog table
---@field watched_at number
---@field blocked_for? number how long the thread stood still since the last contact
local Member = {}
Member.__index = Member

local PROTOCOLS = {
  classic = "kafmoon.consumer.group.classic",
  consumer = "kafmoon.consumer.group.broker_assigned",
}

local BLOCKED = "the script blocked the thread for about %.1f s"

-- An empty assignment may only mean that others have yet to let go, until it has stood this long.
local EMPTY_ASSIGNMENT_PATIENCE = 10

---@param self kafmoon.Member
local function send_heartbeats(self)
  local due = 0
  while not self.stopped do
    if not self:is_active() then
      self.wake:wait(math.huge)
    elseif self.hurried or runtime.now() >= due then
      self.hurried = false
      local delay = self.protocol:heartbeat()
      due = runtime.now() + delay
    else
      self.wake:wait(due)
    end
  end
end

---@param self kafmoon.Member
local function run_rebalances(self)
  while not self.stopped do
    if self:is_active() and not self.engine.closed and self.protocol:wants_rebalance() then
      self.protocol:rebalance()
    else
      self.wake:wait(math.huge)
    end
  end
end

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Member
function Member.new(engine)
  local now = runtime.now()
  local self = setmetatable({
    engine = engine,
    id = "",
    generation = -1,
    incarnation = 0,
    contact_at = now,
    watched_at = now,
    absent = false,
    stopped = false,
    hurried = false,
    failures = 0,
    heartbeat_lane = {},
    wake = runtime.condition(),
  }, Member)
  self.protocol = require(PROTOCOLS[engine.options.group_protocol]).new(self)
  self.watchdog = runtime.timer(Member.watch, self)
  self.watchdog:start(now)
  runtime.workflow("group heartbeats", send_heartbeats, self)
  runtime.workflow("group rebalances", run_rebalances, self)
  return self
end

---@return boolean
function Member:is_active()
  local subscription = self.engine.subscription --[[@as kafmoon.Subscription]]
  return (subscription.answered or not subscription.pattern) and not (self.absent or self.stopped)
end

---Whether the group has said what this member gets, though that may be nothing.
---@return boolean
function Member:has_share()
  return self.settled_at ~= nil
end

---@return boolean
function Member:is_settled()
  if not self.settled_at then return false end
  local has_partitions = next(self.engine.assignment.topics) ~= nil
  return has_partitions or runtime.now() > self.settled_at + EMPTY_ASSIGNMENT_PATIENCE
end

---The subscription or the metadata has changed. Returns whether metadata is still lacking.
---@return boolean?
function Member:reconsider()
  self.wake:notify()
  return self.protocol:reconsider()
end

---Sends a heartbeat now.
function Member:hurry()
  self.hurried = true
  self.wake:notify()
end

function Member:note_contact()
  self.contact_at, self.failures, self.blocked_for = runtime.now(), 0, nil
end

---A heartbeat gets less time than the session, so that a hung coordinator can be replaced.
---@return number
function Member:heartbeat_deadline()
  return runtime.now() + self.engine.options.session_timeout_ms / 3000
end

---Handles an error that the protocol has no rule for. Returns the seconds to back off.
---@param err kafmoon.Error
---@return number
function Member:on_error(err)
  if err.retriable then
    self.engine.last_error = err
    self.engine:log(self.failures == 3 and "warn" or "debug", "retrying: " .. err)
  elseif not self.stopped then
    self.engine:fail(err)
  end
  self.failures = self.failures + 1
  return self.engine.core:backoff(self.failures - 1)
end

---@param why string
---@param cause? kafmoon.Error
function Member:lose(why, cause)
  local reason = errors.new("PARTITIONS_LOST", why, { cause = cause })
  if next(self.engine.assignment.topics) then
    self.engine:log("warn", "lost its partitions: " .. reason.message)
  end
  self.generation, self.settled_at, self.incarnation = -1, nil, self.incarnation + 1
  self.protocol:forget()
  self.engine.ownership:lose(reason)
  self:hurry()
end

---The coordinator no longer knows this member.
---@param cause kafmoon.Error
function Member:expel(cause)
  local why = "the group went on without this member"
  if self.blocked_for then why = why .. ", as " .. BLOCKED:format(self.blocked_for) end
  self:lose(why, cause)
end

function Member:watch()
  local options, delivery = self.engine.options, self.engine.delivery
  local session, poll_interval = options.session_timeout_ms, options.max_poll_interval_ms
  local period = math.min(1, session / 4000, poll_interval / 4000)
  local now, previous = runtime.now(), self.watched_at
  local blocked, silent = now - previous - period, now - self.contact_at
  self.watched_at = now
  self.watchdog:start(now + period)
  if blocked > period then self.blocked_for = now - previous end

  local expired = self.generation >= 0 and silent * 1000 > session
  if expired and blocked * 2000 > session then
    local why = BLOCKED
      .. ", longer than session_timeout_ms (%d) allows; wait with kafka.sleep, "
      .. "or raise that option"
    self:lose(why:format(now - previous, session))
  elseif expired and not self.protocol.parked then
    self:lose(("the coordinator answered no heartbeat for %.1f s"):format(silent))
  end

  -- A script that waits for records was woken at the previous look, and so was seen since.
  local absent = (previous - delivery.seen_at) * 1000 > poll_interval
  if absent and not self.absent then
    local why = "the script asked for no record within max_poll_interval_ms (%d)"
    runtime.workflow("group leave", self.protocol.leave, self.protocol, self:heartbeat_deadline())
    self:lose(why:format(poll_interval))
  end
  if self.absent and not absent then self:hurry() end
  self.absent = absent
  self.engine.changed:notify()
end

---Ends the heartbeats and leaves the group. For workflows.
---@param deadline number
function Member:leave(deadline)
  if self.stopped then return end
  self.stopped, self.incarnation = true, self.incarnation + 1
  self.watchdog:stop()
  self.wake:notify()
  if not self.absent then self.protocol:leave(deadline) end
  self.engine.core:close_lane(self)
  self.engine.core:close_lane(self.heartbeat_lane)
end

return Member
