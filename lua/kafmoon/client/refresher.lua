-- Decides when to ask for metadata and about what: one request at a time, at once for new topics,
-- and with a growing pause while the answers bring nothing new.
local errors = require "kafmoon.errors"
local null = require "kafmoon.null"
local runtime = require "kafmoon.runtime"

---@class kafmoon.Question
---@field serial integer
---@field names string[]? nil for all topics
---@field complete boolean it covers everything that is in use
---@field create boolean
---@field covers table<string, true>

---@class kafmoon.Refresher
---@field metadata kafmoon.Metadata
---@field core kafmoon.Core
---@field max_age number
---@field timer kafmoon.Timer
---@field question kafmoon.Question|false on its way
---@field urgent table<string, true> topics to ask about at once
---@field urgent_all boolean
---@field urgent_brokers boolean
---@field wanted boolean a complete refresh
---@field asked integer the serial of the latest request
---@field answered integer that of the latest one that succeeded
---@field answered_at number
---@field all_answered integer likewise, for all topics
---@field all_answered_at number
---@field completed_at number
---@field failed integer
---@field failures integer in a row
---@field failing_since number?
---@field repeats integer answers in a row with no news
---@field not_before number
local Refresher = {}
Refresher.__index = Refresher

local REBOOTSTRAP_REQUIRED, UNKNOWN_TOPIC = 129, 3

---@param metadata kafmoon.Metadata
---@return kafmoon.Refresher
function Refresher.new(metadata)
  local self = setmetatable({
    metadata = metadata,
    core = metadata.core,
    max_age = metadata.core.options.metadata_max_age_ms / 1000,
    question = false,
    urgent = {},
    urgent_all = false,
    urgent_brokers = false,
    wanted = false,
    asked = 0,
    answered = 0,
    answered_at = -math.huge,
    all_answered = 0,
    all_answered_at = -math.huge,
    completed_at = runtime.now(),
    failed = 0,
    failures = 0,
    repeats = 0,
    not_before = 0,
  }, Refresher)
  self.timer = runtime.timer(Refresher.ask, self)
  return self
end

function Refresher:schedule()
  if self.question or self.core.closed then return self.timer:stop() end
  local due = math.huge
  if self.urgent_all or self.urgent_brokers or next(self.urgent) then
    due = self.failures > 0 and self.not_before or 0
  elseif self.wanted then
    due = self.not_before
  elseif self.metadata.users > 0 and self.failures == 0 then
    due = math.max(self.not_before, self.completed_at + self.max_age)
  end
  self.timer:start(due)
end

function Refresher:refresh()
  if self.wanted then return end
  self.wanted = true
  self:schedule()
end

---@param name string
---@param unless_asking? boolean a request on its way that covers it is enough
function Refresher:ask_about(name, unless_asking)
  local asking = self.question and self.question.covers[name]
  if self.urgent[name] or (unless_asking and asking) then return end
  self.urgent[name] = true
  self:schedule()
end

function Refresher:ask_about_all()
  self.urgent_all = true
  self:schedule()
end

---The topics in use. The others are forgotten.
---@return string[]
function Refresher:names_in_use()
  local metadata, names = self.metadata, {}
  local recently = runtime.now() - math.max(self.max_age, self.core.api_timeout)
  for name, interest in pairs(metadata.interests) do
    if interest.users > 0 or interest.used_at > recently or self.urgent[name] then
      names[#names + 1] = name
    else
      metadata.interests[name] = nil
    end
  end
  for name in pairs(metadata.topics) do
    if not metadata.interests[name] then metadata:forget(name) end
  end
  self.all_answered_at = -math.huge
  return names
end

---@return kafmoon.Question
function Refresher:next_question()
  local metadata, now = self.metadata, runtime.now()
  local periodic = metadata.users > 0 and now >= self.completed_at + self.max_age
  local complete = (self.wanted or periodic) and now >= self.not_before
  local question = { serial = self.asked + 1, complete = complete, create = false, covers = {} }
  if self.urgent_all or (complete and metadata.users_of_all > 0) then
    question.complete, self.urgent_all = true, false
  elseif complete then
    question.names = self:names_in_use()
  else
    -- One flag covers a request's topics, so those of the other kind wait for the next.
    question.names = {}
    for name in pairs(self.urgent) do
      local first = question.names[1] or name
      local alike = metadata:interest(name).create == metadata:interest(first).create
      if alike then table.insert(question.names, name) end
    end
  end
  question.create = question.names ~= nil and #question.names > 0
  for _, name in ipairs(question.names or {}) do
    self.urgent[name], question.covers[name] = nil, true
    question.create = question.create and metadata.interests[name].create
  end
  self.urgent_brokers, self.wanted = false, self.wanted and not question.complete
  return question
end

function Refresher:ask()
  local question = self:next_question()
  self.question, self.asked = question, question.serial
  local topics = question.names and {} or null
  for i, name in ipairs(question.names or {}) do
    topics[i] = { name = name }
  end
  local request = { topics = topics, allow_auto_topic_creation = question.create }
  self.core:submit(
    "Metadata",
    request,
    self.core:lookup_how(self.failures),
    Refresher.on_done,
    self
  )
end

---@param question kafmoon.Question
---@param response table
---@param call kafmoon.Call
---@return boolean news
function Refresher:apply(question, response, call)
  local metadata, now, news, listed = self.metadata, runtime.now(), false, {}
  metadata:apply_brokers(response)
  for _, entry in ipairs(response.topics) do
    local name = entry.name or ""
    local interest = metadata.interests[name]
    news, listed[name] = metadata:apply_topic(entry, call) or news, true
    if interest then
      interest.answered, interest.answered_at, interest.doubted = question.serial, now, false
      local creatable = entry.error_code == UNKNOWN_TOPIC and interest.create
      if creatable and not question.create then self.urgent[name] = true end
    end
  end
  if question.complete then self.completed_at = now end
  if question.names then return news end

  -- A list of all topics leaves out those that are missing or forbidden, and does not say which.
  for name in pairs(metadata.topics) do
    if not listed[name] and not metadata.interests[name] then metadata:forget(name) end
  end
  for name in pairs(metadata.interests) do
    if not listed[name] then self.urgent[name] = true end
  end
  self.all_answered, self.all_answered_at = question.serial, now
  return news
end

---@param question kafmoon.Question
---@param response table
---@param call kafmoon.Call
---@return kafmoon.Error?
local function unusable(question, response, call)
  local broker = assert(call.connection):describe()
  if (response.error_code or 0) ~= 0 then
    return errors.new(response.error_code, broker .. " refused Metadata", { retriable = true })
  end
  if not response.brokers[1] then
    return errors.new("BROKER_NOT_AVAILABLE", broker .. " knows of no broker", { retriable = true })
  end
  if question.names and #response.topics < #question.names then
    return errors.new("PROTOCOL_ERROR", broker .. " left topics out of its Metadata reply")
  end
end

---@param question kafmoon.Question
---@param err kafmoon.Error
function Refresher:on_failure(question, err)
  local core, metadata, now = self.core, self.metadata, runtime.now()
  self.failures, self.failing_since = self.failures + 1, self.failing_since or now
  self.not_before = now + core:backoff(self.failures - 1)
  local patience = core.options.metadata_recovery_rebootstrap_trigger_ms / 1000
  if err.code == REBOOTSTRAP_REQUIRED or now - self.failing_since > patience then
    core:log("info", "starting again from bootstrap_servers: " .. err)
    self.failing_since, metadata.brokers, metadata.controller = nil, {}, nil
    core.connections:disconnect()
    core.connections:set_brokers({})
  end
  -- Parked calls and those in `fetch` ask again by themselves, so an idle client falls silent.
  self.wanted = metadata.users > 0 and not err.fatal
  self.urgent_all = self.urgent_all or (self.wanted and not question.names)
end

---@param response? table
---@param err? kafmoon.Error
---@param call kafmoon.Call
function Refresher:on_done(response, err, call)
  local core, metadata = self.core, self.metadata
  local question = self.question --[[@as kafmoon.Question]]
  if core.closed then return metadata.changed:notify() end
  err = err or unusable(question, assert(response), call)
  err = err and errors.with(err, { maybe_applied = false })
  if err then
    self:on_failure(question, err)
  else
    local now = runtime.now()
    local after_calm = now > self.not_before + core:backoff(self.repeats)
    local news = self:apply(question, assert(response), call)
    self.repeats = (news or after_calm) and 0 or self.repeats + 1
    self.answered, self.answered_at = question.serial, now
    self.failures, self.failing_since, self.not_before = 0, nil, now + core:backoff(self.repeats)
  end
  -- Our own short deadline only moves the question to another broker.
  local reported = not call.expired and err or nil
  if reported then self.failed = question.serial end
  self.question, metadata.last_error = false, err
  core.router:release(reported)
  metadata:announce()
  self:schedule()
end

---Asks for whatever of it has not been answered since request number `since`.
---@param names? string[]
---@param since integer
---@return boolean lacking
function Refresher:ask_for_missing(names, since)
  local coming = self.question and self.question.serial > since
  local lacking = (names and self.answered or self.all_answered) <= since
  if lacking and not coming then self[names and "urgent_brokers" or "urgent_all"] = true end
  for _, name in ipairs(names or {}) do
    local interest = self.metadata:interest(name)
    interest.used_at = runtime.now()
    if interest.answered <= since then
      lacking = true
      self:ask_about(name, coming)
    end
  end
  self:schedule()
  return lacking
end

---@param names? string[]
---@param deadline number
---@param fail_fast? boolean
---@return true?
---@return kafmoon.Error?
function Refresher:fetch(names, deadline, fail_fast)
  local core, metadata, since = self.core, self.metadata, self.asked
  while runtime.shield(self.ask_for_missing, self, names, since) do
    local _, err = metadata.changed:wait(deadline)
    local failure = metadata.last_error
    if core.closed then return nil, errors.new("CLOSED", "the client has been closed") end
    if err and err.name ~= "WAIT_TIMED_OUT" then return nil, err end
    if err then
      local message = "no metadata came in time, waiting for " .. core.connections:describe_wait()
      return nil,
        errors.new("TIMED_OUT", message, { cause = core.connections:failure() or failure })
    end
    local hopeless = failure and (fail_fast or failure.fatal or not failure.retriable)
    if hopeless and self.failed > since then return nil, failure end
  end
  return true
end

return Refresher
