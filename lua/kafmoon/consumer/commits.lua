-- Stores offsets in the group, one request at a time so that a later commit never loses to an
-- earlier one.
local Partition = require "kafmoon.consumer.partition"
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"
local topic_lists = require "kafmoon.consumer.topic_lists"

---@class kafmoon.Client
---@field lost_output? kafmoon.Error set by producers, anew for each record that fails unhandled

---@class kafmoon.Offset
---@field topic string
---@field partition integer
---@field offset number the next to read
---@field leader_epoch? integer
---@field owner? kafmoon.Partition
---@field topic_id? string

---@class kafmoon.CommitJob
---@field offsets kafmoon.Offset[]
---@field marks? table<table, any> a checkpoint for each producer whose records must be safe first
---@field deadline number
---@field finished? boolean
---@field error? kafmoon.Error
---@field lost_output? boolean the error is a producer's

---@class kafmoon.Commits
---@field engine kafmoon.ConsumerEngine
---@field queue kafmoon.CommitJob[]
---@field progressed table a condition
---@field automatic boolean
---@field earlier_loss? kafmoon.Error the client's latest lost record from before this consumer
---@field timer? table
local Commits = {}
Commits.__index = Commits

local NAMED_TOPICS_VERSION = 9
local LEAST_SECONDS = 1 -- a caller that will not wait still wants the commit made
local LAST_WORD_SECONDS = 0.1

-- A member's identity is out of date. The rebalance under way will renew it or take the partitions.
local STALE_IDENTITY = {
  REBALANCE_IN_PROGRESS = true,
  ILLEGAL_GENERATION = true,
  UNKNOWN_MEMBER_ID = true,
  STALE_MEMBER_EPOCH = true,
  FENCED_MEMBER_EPOCH = true,
}
local TOPIC_GONE = { UNKNOWN_TOPIC_OR_PARTITION = true, UNKNOWN_TOPIC_ID = true }

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Commits
function Commits.new(engine)
  local options = engine.options
  local self = setmetatable({
    engine = engine,
    queue = {},
    earlier_loss = engine.client.lost_output,
    progressed = runtime.condition(),
    automatic = options.group_id ~= nil and options.enable_auto_commit,
  }, Commits)
  if self.automatic then
    self.timer = runtime.timer(Commits.on_timer, self)
    self.timer:start(runtime.now() + options.auto_commit_interval_ms / 1000)
  end
  return self
end

---@param partition kafmoon.Partition
---@return kafmoon.Offset?
function Commits.offset_of(partition)
  local offset, epoch = partition:committable()
  if not offset then return nil end
  return {
    topic = partition.topic,
    partition = partition.partition,
    offset = offset,
    leader_epoch = epoch,
  }
end

---What is finished and not yet committed.
---@return kafmoon.Offset[]
function Commits:pending_offsets()
  local offsets, uncommitted = {}, self.engine.assignment.uncommitted
  for partition in pairs(uncommitted) do
    local offset = Commits.offset_of(partition)
    if
      offset
      and not partition.deleted
      and (offset.offset ~= partition.committed or self.queue[1])
    then
      offset.owner, offset.topic_id, offsets[#offsets + 1] = partition, partition.topic_id, offset
    else
      uncommitted[partition] = nil
    end
  end
  return offsets
end

---@param offset kafmoon.Offset
---@return table
local function to_request(offset)
  return {
    partition_index = offset.partition,
    committed_offset = offset.offset,
    committed_leader_epoch = offset.leader_epoch,
    committed_metadata = "",
  }
end

---With ids, no offset can land on a later topic of the same name.
---@param offsets kafmoon.Offset[]
---@return table[] topics
---@return table<string, string>? names by id, if every topic has one
local function list_topics(offsets)
  local topics = topic_lists.nest(offsets, "name", "partitions", to_request)
  local ids, names = {}, {}
  for _, offset in ipairs(offsets) do
    if not offset.topic_id then return topics, nil end
    ids[offset.topic], names[offset.topic_id] = offset.topic_id, offset.topic
  end
  for _, topic in ipairs(topics) do
    topic.topic_id = ids[topic.name]
  end
  return topics, names
end

---One attempt. Returns the offsets worth another, the reason for that, and an error that is final.
---@param offsets kafmoon.Offset[]
---@param deadline number
---@return kafmoon.Offset[]
---@return kafmoon.Error? transient
---@return kafmoon.Error? final
function Commits:attempt(offsets, deadline)
  local engine = self.engine
  local identity, topics, names = engine:group_metadata(), list_topics(offsets)
  local response, err = engine:ask_coordinator("OffsetCommit", {
    group_id = identity.group_id,
    generation_id_or_member_epoch = identity.generation,
    member_id = identity.member_id,
    group_instance_id = identity.group_instance_id,
    topics = topics,
  }, { deadline = deadline, max_version = not names and NAMED_TOPICS_VERSION or nil })
  if err and err.retriable then return offsets, err end
  if not response then return {}, nil, err end

  local codes, again, transient, final = {}, {}, nil, nil
  for _, topic in ipairs(response.topics) do
    local name = names and names[topic.topic_id] or topic.name or ""
    for _, entry in ipairs(topic.partitions) do
      codes[Partition.key_of(name, entry.partition_index)] = entry.error_code
    end
  end
  for _, offset in ipairs(offsets) do
    local key = Partition.key_of(offset.topic, offset.partition)
    err = engine:coordinator_error("the commit of " .. key, codes[key] or -1)
    if not err then
      local owner = offset.owner or {}
      owner.committed, owner.claimed = offset.offset, offset.offset
    elseif
      (err.retriable and not TOPIC_GONE[err.name]) or (engine.member and STALE_IDENTITY[err.name])
    then
      again[#again + 1], transient = offset, err
    else
      final = errors.with(err, { topic = offset.topic, partition = offset.partition })
    end
  end
  return again, transient, final
end

---@param job kafmoon.CommitJob
---@return kafmoon.Error?
function Commits:await_output(job)
  local refusal = "no offsets were committed, because a record that this client produced "
  for producer, mark in pairs(job.marks) do
    local settled, err = producer:settled(mark, job.deadline)
    if not settled then
      return errors.new(err.code, refusal .. "is not yet acknowledged", { cause = err })
    end
  end
  local loss = self.engine.client.lost_output
  if not loss or loss == self.earlier_loss then return nil end
  job.lost_output = true
  return errors.new(loss.code, refusal .. "was not delivered", { cause = loss, retriable = false })
end

---@param job kafmoon.CommitJob
---@return kafmoon.Error?
function Commits:perform(job)
  local engine, offsets, failure = self.engine, job.offsets, nil
  for attempt = 0, math.huge do
    local owned = {}
    for _, offset in ipairs(offsets) do
      if engine.member and (not offset.owner or offset.owner.revoked) then
        local key = Partition.key_of(offset.topic, offset.partition)
        failure = errors.new("PARTITIONS_LOST", key .. " is not this member's to commit")
      else
        owned[#owned + 1] = offset
      end
    end
    if not owned[1] then break end
    local again, transient, final = self:attempt(owned, job.deadline)
    offsets, failure = again, final or failure
    if not transient then break end
    local next_try = runtime.now() + engine.core:backoff(attempt)
    if next_try >= job.deadline then
      local fields = { cause = transient, maybe_applied = transient.maybe_applied }
      return errors.new("TIMED_OUT", "the offsets were not committed in time", fields)
    end
    if engine.member then engine.member:hurry() end
    runtime.sleep_until(next_try)
  end
  return failure
end

---@param self kafmoon.Commits
local function work(self)
  while self.queue[1] do
    local job = self.queue[1]
    job.error = job.marks and self:await_output(job) or self:perform(job)
    job.finished = true
    table.remove(self.queue, 1)
    self.progressed:notify()
  end
end

---@param offsets kafmoon.Offset[]
---@param deadline number
---@param after_output boolean first wait for what the client's producers have accepted so far
---@return kafmoon.CommitJob
function Commits:submit(offsets, deadline, after_output)
  local job = { offsets = offsets, deadline = deadline, finished = not offsets[1] }
  if job.finished then return job end
  job.marks = after_output and {} or nil
  for child in pairs(after_output and self.engine.client.children or {}) do
    local producer = child.kind == "producer" and child --[[@as any]]
    if producer then job.marks[producer] = producer:checkpoint() end
  end
  self.queue[#self.queue + 1] = job
  if #self.queue == 1 then runtime.workflow("consumer commits", work, self) end
  return job
end

---@param job kafmoon.CommitJob
---@param deadline number
---@return true?
---@return kafmoon.Error?
function Commits:await(job, deadline)
  while not job.finished do
    -- A job under way ends by its deadline, with a better message than this wait could give.
    local ends_itself = self.queue[1] == job and job.deadline <= deadline
    local woken, err = self.progressed:wait(deadline + (ends_itself and LAST_WORD_SECONDS or 0))
    if not woken and not job.finished then
      if err.name ~= "WAIT_TIMED_OUT" then return nil, err end
      return nil, errors.new(err.code, "the commit is still under way", { maybe_applied = true })
    end
  end
  if job.error then return nil, job.error end
  return true
end

---Only the loop can vouch for its record in hand: a callback may run because that record raised.
---@param engine kafmoon.ConsumerEngine
local function count_iterated(engine)
  if engine.ownership:is_calling_back() then return engine.delivery:count_finished() end
  engine.delivery:advance(true)
end

---@param self kafmoon.Commits
---@param offsets? kafmoon.Offset[]
---@param deadline number
---@return kafmoon.CommitJob
local function submit_for_script(self, offsets, deadline)
  local assignment, delivery = self.engine.assignment, self.engine.delivery
  if not offsets then
    count_iterated(self.engine)
    return self:submit(self:pending_offsets(), deadline, true)
  end
  for _, offset in ipairs(offsets) do
    local owner = assignment:get(offset.topic, offset.partition)
    offset.owner, offset.topic_id = owner, owner and owner.topic_id
    if
      owner
      and owner.done
      and offset.offset > owner.done
      and offset.offset <= delivery:position(owner)
    then
      assignment:finish(owner, offset.offset, offset.leader_epoch or -1)
    end
  end
  return self:submit(offsets, deadline, false)
end

---The script's own commit.
---@param offsets? kafmoon.Offset[] all that it has iterated, by default
---@param deadline number
---@return true?
---@return kafmoon.Error?
function Commits:commit(offsets, deadline)
  local engine = self.engine
  if engine.failure then return nil, engine.failure end
  local orphaned = not offsets and engine.delivery:orphaned() or nil
  local patience = math.max(deadline, runtime.now() + LEAST_SECONDS)
  local job = runtime.shield(submit_for_script, self, offsets, patience)
  local _, err = self:await(job, deadline)
  err = err or orphaned
  return not err or nil, err
end

---Every partition's offset, for the script to commit by other means.
---@return kafmoon.Offset[]?
---@return kafmoon.Error?
function Commits:claim()
  local engine, offsets = self.engine, {}
  local abandoned = engine.ownership.abandoned
  engine.ownership.abandoned = nil
  if engine.failure then return nil, engine.failure end
  if abandoned then return nil, abandoned:taken_away() end
  count_iterated(engine)
  for _, partition in ipairs(engine.assignment:list()) do
    offsets[#offsets + 1], partition.claimed = Commits.offset_of(partition), partition.done
  end
  table.sort(offsets, topic_lists.precedes)
  return offsets
end

---@param self kafmoon.Commits
---@param deadline number
---@return kafmoon.CommitJob
local function submit_finished(self, deadline)
  self.engine.delivery:count_finished()
  return self:submit(self:pending_offsets(), deadline, true)
end

---@param self kafmoon.Commits
---@param job kafmoon.CommitJob
---@return true?
---@return kafmoon.Error?
local function see_through(self, job)
  local engine = self.engine
  local committed, err = self:await(job, job.deadline)
  if not err then return committed end
  if job.lost_output then
    engine:fail(err)
  elseif err.retriable or err.name == "PARTITIONS_LOST" or engine.closed then
    engine:log("warn", "an automatic commit failed, so records may come again: " .. err)
  else
    engine:report(err)
  end
  return nil, err
end

---Commits what the script has finished, if commits are automatic. For workflows.
---@param deadline number
---@return true?
---@return kafmoon.Error?
function Commits:commit_finished(deadline)
  if not self.automatic then return true end
  if self.engine.failure then return nil, self.engine.failure end
  return see_through(self, submit_finished(self, deadline))
end

---The same without waiting.
function Commits:commit_in_background()
  if not self.automatic or self.engine.failure then return end
  local job = submit_finished(self, runtime.now() + self.engine.api_timeout)
  if not job.finished then runtime.workflow("consumer auto-commit", see_through, self, job) end
end

function Commits:on_timer()
  self.timer:start(runtime.now() + self.engine.options.auto_commit_interval_ms / 1000)
  if not self.queue[1] then self:commit_in_background() end
end

function Commits:stop()
  if self.timer then self.timer:stop() end
end

return Commits
