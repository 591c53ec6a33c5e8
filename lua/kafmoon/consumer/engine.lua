-- The parts of one consumer, and what they share. It refers to the script's handle only weakly, so
-- a handle that is dropped can be noticed and closed.
local Assignment = require "kafmoon.consumer.assignment"
local Commits = require "kafmoon.consumer.commits"
local Delivery = require "kafmoon.consumer.delivery"
local Fetcher = require "kafmoon.consumer.fetcher"
local Ownership = require "kafmoon.consumer.ownership"
local Positions = require "kafmoon.consumer.positions"
local Solo = require "kafmoon.consumer.solo"
local Subscription = require "kafmoon.consumer.subscription"
local TopicWatch = require "kafmoon.consumer.topic_watch"
local closing = require "kafmoon.consumer.closing"
local errors = require "kafmoon.errors"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"

---@class kafmoon.ConsumerEngine: kafmoon.Child, kafmoon.Participant
---@field kind "consumer"
---@field client kafmoon.Client
---@field core kafmoon.Core
---@field generation integer the runtime's, which changes in a forked child
---@field options table<string, any>
---@field assignors kafmoon.Assignor[]
---@field weak { handle: kafmoon.Consumer? }
---@field retry kafmoon.Policy
---@field isolation_level integer
---@field api_timeout number
---@field exit_timeout number
---@field error_interval number the pause after an error that the script was given
---@field changed kafmoon.Condition there may be something new for the script
---@field reported kafmoon.Error[] those that it has yet to take
---@field failure? kafmoon.Error
---@field last_error? kafmoon.Error the latest that was retried, to explain a timeout
---@field closed boolean no more records are handed out
---@field closing? kafmoon.Closing
---@field assignment kafmoon.Assignment
---@field delivery kafmoon.Delivery
---@field positions kafmoon.Positions
---@field fetcher kafmoon.Fetcher
---@field commits kafmoon.Commits
---@field ownership kafmoon.Ownership
---@field topic_watch kafmoon.TopicWatch
---@field subscription? kafmoon.Subscription
---@field member? kafmoon.Member
---@field solo? kafmoon.Solo
local Engine = { kind = "consumer" }
Engine.__index = Engine

local FAILURES_BEFORE_WARNING = 4

---@param handle kafmoon.Consumer
---@param core any
---@return kafmoon.ConsumerEngine
function Engine.new(handle, core)
  local client, options = handle.client, handle.options
  local base, most = client.options.retry_backoff_ms, client.options.retry_backoff_max_ms
  local self = setmetatable({
    client = client,
    core = core,
    generation = runtime.start(),
    options = options,
    assignors = handle.assignors,
    weak = setmetatable({ handle = handle }, { __mode = "v" }),
    retry = options.retry or core.default_policy,
    isolation_level = options.isolation_level == "read_committed" and 1 or 0,
    api_timeout = client.options.default_api_timeout_ms / 1000,
    error_interval = math.max(base, most, 10) / 1000,
    exit_timeout = client.options.exit_timeout_ms / 1000,
    changed = runtime.condition(),
    reported = {},
    closed = false,
  }, Engine)
  self.assignment = Assignment.new(self)
  self.delivery = Delivery.new(self)
  self.positions = Positions.new(self)
  self.fetcher = Fetcher.new(self)
  self.commits = Commits.new(self)
  self.ownership = Ownership.new(self)
  self.topic_watch = TopicWatch.new(self)
  core:retain()
  client:adopt(self)
  runtime.join_exit(self)
  return self
end

---@param level "error"|"warn"|"info"|"debug"
---@param message string
function Engine:log(level, message)
  local group_id = self.options.group_id
  self.core:log(
    level,
    (group_id and ("consumer of group %s: "):format(group_id) or "consumer: ") .. message
  )
end

---Gives the script an error after which the consumer goes on. Repeats that it has not taken merge.
---@param err kafmoon.Error
function Engine:report(err)
  for _, waiting in ipairs(self.reported) do
    if waiting.name == err.name and waiting.topic == err.topic then return end
  end
  table.insert(self.reported, err)
  self.changed:notify()
end

---Stops for good, and lets the rest of the group have the partitions.
---@param err kafmoon.Error
function Engine:fail(err)
  if self.failure then return end
  self.failure = errors.with(err, { fatal = true, retriable = false })
  self.delivery:cut()
  self.fetcher:stop()
  self.commits:stop()
  self.changed:notify()
  if self.member and not self.closed then
    runtime.workflow(
      "group leave",
      self.member.leave,
      self.member,
      self.member:heartbeat_deadline()
    )
  end
end

---@return kafmoon.Error?
function Engine:take_error()
  if self.generation ~= runtime.start() then
    return errors.new("INVALID_STATE", "this loop began before the fork; call records() again")
  end
  return self.failure or self.reported[1] and table.remove(self.reported, 1)
end

---Whether `stop_at_end` ends the loop.
---@return boolean
function Engine:at_end()
  if not self.options.stop_at_end or next(self.assignment.unended) then return false end
  local sharer = self.member or self.solo
  return not sharer or (sharer:is_settled() and not self.topic_watch.missing)
end

---Asks the retry policy about something that keeps a count of its failures.
---@param failing { failures: integer, failing_since: number?, topic: string?, partition: integer? }
---@param api string
---@param err kafmoon.Error
---@return number? seconds
function Engine:retry_delay(failing, api, err)
  local now = runtime.now()
  if failing.failures == 0 then failing.failing_since = now end
  failing.failures = failing.failures + 1
  local failure = {
    error = err,
    attempt = failing.failures,
    elapsed = now - failing.failing_since,
    idempotent = true,
    api = api,
    node = err.node,
    topic = failing.topic,
    partition = failing.partition,
  }
  self.last_error = err
  local delay = err.retriable and retry.ask(self.retry, failure) or nil
  if not delay then return nil end
  failure.delay = delay
  self.core:emit("retry", failure)
  if failing.failures == FAILURES_BEFORE_WARNING then self:log("warn", "still trying: " .. err) end
  return delay
end

---@param wanted kafmoon.WantedTopics
function Engine:subscribe(wanted)
  local former = self.subscription
  self.subscription = Subscription.new(self, wanted)
  if former then
    former:close()
    for _, partition in ipairs(self.assignment:list()) do
      partition.unsubscribed = not self.subscription:covers(partition.topic)
      self.assignment:set_paused(partition, partition.paused_by_script)
    end
  elseif self.options.group_id then
    self.member = require("kafmoon.consumer.group.member").new(self)
  else
    self.solo = Solo.new(self)
  end
end

---Replaces the partitions. Those that stay keep their place, unless they are given another.
---@param items { topic: string, partition: integer, offset: kafmoon.Place? }[]
function Engine:assign(items)
  local assignment = self.assignment
  local gained, surplus = assignment:compare(items)
  if surplus[1] then self.commits:commit_in_background() end
  self.ownership:remove(surplus)
  for _, item in ipairs(gained) do
    assignment:add(item.topic, item.partition)
  end
  for _, item in ipairs(items) do
    local partition = assignment:get(item.topic, item.partition) --[[@as kafmoon.Partition]]
    if item.offset then assignment:seek(partition, item.offset) end
  end
  self.changed:notify()
end

---@class kafmoon.GroupMetadata
---@field group_id? string
---@field generation integer the member epoch under the `consumer` protocol; -1 outside the group
---@field member_id string
---@field group_instance_id? string
---@field auto_commit boolean
---@field reading_since? number when it first handed out a record

---@return kafmoon.GroupMetadata
function Engine:group_metadata()
  local member = self.member
  return {
    group_id = self.options.group_id,
    generation = member and member.generation or -1,
    member_id = member and member.id or "",
    group_instance_id = member and self.options.group_instance_id,
    auto_commit = self.commits.automatic,
    reading_since = self.delivery.began_at,
  }
end

---One attempt at a request to the group's coordinator.
---@param api string
---@param body table|function
---@param how table
---@return table? response
---@return kafmoon.Error?
function Engine:ask_coordinator(api, body, how)
  how.coordinator, how.fail_fast = { group = self.options.group_id }, true
  return self.core:request(api, body, how)
end

---The error for a code in the coordinator's answer, if it is one.
---@param what string
---@param code integer
---@param detail? string
---@return kafmoon.Error?
function Engine:coordinator_error(what, code, detail)
  if code == 0 then return nil end
  local group_id = self.options.group_id
  local message = ("the coordinator of group %s refused %s"):format(group_id, what)
  return errors.new(code, detail and message .. ": " .. detail or message)
end

---@param deadline number
---@return true?
---@return kafmoon.Error?
function Engine:shutdown(deadline)
  if self.generation ~= runtime.start() then return true end
  return closing.close(self, deadline)
end

function Engine:exiting()
  closing.start(self, runtime.now() + self.exit_timeout, true)
end

---@return boolean
function Engine:busy()
  return not (self.closing and self.closing.over)
end

function Engine:give_up()
  self:log("warn", "there was no time left to commit and leave, so records may come again")
end

return Engine
