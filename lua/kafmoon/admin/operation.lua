-- One admin call in progress: sends its items to their brokers, and retries those that fail.
local arguments = require "kafmoon.admin.arguments"
local errors = require "kafmoon.errors"
local items = require "kafmoon.admin.items"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"

---The controller, each item's coordinator, one group's coordinator, or each item's node.
---@alias kafmoon.admin.Route "controller"|"coordinator"|{ group: string }|fun(item: any): integer?

---How to ask for one thing about many items.
---@class kafmoon.admin.Step
---@field api string
---@field action string for messages, such as "create topic"
---@field unsafe? boolean repeating it may do something else, or report something else
---@field changes? boolean it changes the cluster; `unsafe` implies it
---@field to? kafmoon.admin.Route any broker by default
---@field locate? fun(list: table[]) runs before each round, and may give items an error
---@field min_version? integer
---@field max_version? integer
---@field body fun(list: table[]): table
---@field entries? fun(response: table, list: table[]): table[] in the items' order
---@field accept? table<string, boolean> errors that count as success
---@field fill? fun(item: table, entry: table, node: integer) takes in a successful entry
---@field subject? fun(item: table): string

---@class kafmoon.admin.Operation
---@field client table
---@field core table
---@field deadline number
---@field policy function
local Operation = {}
Operation.__index = Operation

local MAX_BROKER_WAIT = 600
local NOT_FOUND = { UNKNOWN_TOPIC_OR_PARTITION = true, UNKNOWN_TOPIC_ID = true }
local NOT_RETRIED = { PREFERRED_LEADER_NOT_AVAILABLE = true, ELIGIBLE_LEADERS_NOT_AVAILABLE = true }
local MAYBE_APPLIED = { REQUEST_TIMED_OUT = true, UNKNOWN_SERVER_ERROR = true }

---@param client table
---@param options table
---@return kafmoon.admin.Operation?
---@return kafmoon.Error?
function Operation.new(client, options)
  local core, err = client:core()
  err = err or runtime.cannot_wait()
  if err then return nil, err end
  local deadline = runtime.deadline(options.timeout, core.api_timeout)
  local self = { client = client, core = core, deadline = deadline }
  self.policy = options.retry or core.default_policy
  return setmetatable(self, Operation), nil
end

---The same operation under another policy, and perhaps an earlier deadline.
---@param policy function
---@param timeout? number
---@return kafmoon.admin.Operation
function Operation:with(policy, timeout)
  local deadline = math.min(self.deadline, runtime.now() + (timeout or math.huge))
  return setmetatable(arguments.merge(self, { policy = policy, deadline = deadline }), Operation)
end

---@return boolean
function Operation:is_closed()
  return self.client:core() ~= self.core
end

---How long a broker may work on a request, leaving time for its answer to arrive.
---@return integer
function Operation:broker_timeout_ms()
  return math.max(1, math.floor(900 * math.min(self.deadline - runtime.now(), MAX_BROKER_WAIT)))
end

---@param step kafmoon.admin.Step
---@param item table
---@return string
local function failed_to(step, item)
  local name = item.name or item.topic or item.group_id
  local subject = step.subject and step.subject(item)
    or name and text.quote(name) .. (item.partition and " partition " .. item.partition or "")
  return "cannot " .. step.action .. (subject and " " .. subject or "")
end

---@param step kafmoon.admin.Step
---@param item table
---@param entry table? the broker's answer for the item
---@param call table
---@return kafmoon.Error?
local function error_of(step, item, entry, call)
  local code = entry and (entry.error_code or 0) or "PROTOCOL_ERROR"
  local kind = errors.kinds[code]
  if code == 0 or (kind and step.accept and step.accept[kind.name]) then return nil end
  local reason = (entry or { error_message = "the reply leaves it out" }).error_message
  local message = ("%s at broker %s"):format(failed_to(step, item), call.address)
  local name = kind and kind.name
  return errors.new(code, reason and reason ~= "" and message .. ": " .. reason or message, {
    node = call.node,
    topic = item.topic or step.action:find("topic") and item.name or nil,
    partition = item.partition,
    maybe_applied = (step.changes or step.unsafe or false)
      and (not entry or MAYBE_APPLIED[name] or false),
  })
end

---@class kafmoon.admin.Request
---@field list table[]
---@field how table
---@field call? table
---@field response? table
---@field error? kafmoon.Error

---One request for each destination.
---@private
---@param step kafmoon.admin.Step
---@param list table[]
---@return kafmoon.admin.Request[]
function Operation:split(step, list)
  local requests, by_destination, to = {}, {}, step.to
  local lane = (step.changes or step.unsafe) and "admin" or nil -- changes wait at the broker
  for _, item in ipairs(list) do
    local node = type(to) == "function" and to(item) or nil
    local destination = node or to == "coordinator" and item.group_id or true
    if not by_destination[destination] then
      local how = {
        node = node,
        controller = to == "controller" or nil,
        coordinator = to == "coordinator" and { group = item.group_id }
          or type(to) == "table" and to
          or nil,
        deadline = self.deadline,
        owner = self.client.raw, -- so that closing the client ends it
        fail_fast = to ~= nil or lane ~= nil, -- the next round may pick another broker
        lane = lane,
        min_version = step.min_version,
        max_version = step.max_version,
      }
      by_destination[destination] = { list = {}, how = how }
      requests[#requests + 1] = by_destination[destination]
    end
    table.insert(by_destination[destination].list, item)
  end
  return requests
end

---Sends the requests together, and waits until each has ended.
---@private
---@param step kafmoon.admin.Step
---@param requests kafmoon.admin.Request[]
function Operation:exchange(step, requests)
  local ended, waiting = runtime.condition(), #requests
  local function on_done(request, response, err)
    request.response, request.error, waiting = response, err, waiting - 1
    if waiting == 0 then ended:notify() end
  end
  local ok, problem = pcall(function()
    for _, request in ipairs(requests) do
      request.call =
        self.core:submit(step.api, step.body(request.list), request.how, on_done, request)
    end
    while waiting > 0 do
      assert(ended:wait(math.huge))
    end
  end)
  if ok then return end
  -- The caller was cancelled or interrupted. What is still queued must not take effect later.
  for _, request in ipairs(requests) do
    if request.call and not request.response and not request.error then request.call:cancel() end
  end
  error(problem, 0)
end

---@private
---@param step kafmoon.admin.Step
---@param request kafmoon.admin.Request
function Operation:read(step, request)
  local response, entries = request.response, nil
  if response and step.entries and (response.error_code or 0) == 0 then
    entries = step.entries(response, request.list)
  end
  for i, item in ipairs(request.list) do
    local entry = response
    if entries then entry = entries[i] end
    item.error = request.error or error_of(step, item, entry, request.call)
    if not item.error and step.fill then step.fill(item, assert(entry), request.call.node) end
    local name = item.error and item.error.name
    if name == "NOT_CONTROLLER" then self.core.metadata:refresh() end
    if
      request.how.coordinator and (name == "NOT_COORDINATOR" or name == "COORDINATOR_NOT_AVAILABLE")
    then
      self.core:forget_coordinator(request.how.coordinator)
    end
  end
end

---Asks the policy about each item that failed.
---@private
---@param step kafmoon.admin.Step
---@param list table[]
---@param attempt integer
---@param started number
---@return table[] again
---@return number time when to try them
function Operation:choose_retries(step, list, attempt, started)
  local again, now, pause, answers = {}, runtime.now(), 0, {}
  for _, item in ipairs(list) do
    local err = item.error
    if err and answers[err] == nil then -- the items of one lost request share one error
      local failure = {
        error = err,
        attempt = attempt,
        elapsed = now - started,
        idempotent = not step.unsafe,
        api = step.api,
        node = err.node,
        topic = err.topic,
        partition = err.partition,
      }
      local final = NOT_FOUND[err.name] or NOT_RETRIED[err.name] or err.name == "CLOSED"
      local delay = not final and now < self.deadline and retry.ask(self.policy, failure)
      answers[err] = delay and now + delay < self.deadline and delay or false
      failure.delay = delay
      if answers[err] then self.core:emit("retry", failure) end
    end
    if err and answers[err] then
      again[#again + 1], pause = item, math.max(pause, answers[err])
    end
  end
  if #items.healthy(list) > 0 then retry.succeeded(self.policy) end
  return again, now + pause
end

---An earlier attempt may have taken effect, and may tell more than this one's timeout.
---@param err kafmoon.Error
---@param earlier kafmoon.Error
---@return kafmoon.Error
local function after(err, earlier)
  if err.name == "TIMED_OUT" and earlier.name ~= "TIMED_OUT" and not err.cause then
    err = errors.with(
      err,
      { cause = earlier, message = ("%s (after %s)"):format(err.message, tostring(earlier)) }
    )
  end
  return earlier.maybe_applied and errors.with(err, { maybe_applied = true }) or err
end

---Calls `try` with the items that have no error yet, and again with those worth another attempt.
---@param step kafmoon.admin.Step
---@param list table[]
---@param try fun(list: table[]) gives an `error` to each item that fails
function Operation:attempt(step, list, try)
  local started, attempt, earlier = runtime.now(), 0, {}
  list = items.healthy(list)
  while #list > 0 do
    attempt = attempt + 1
    local closed = self:is_closed()
    if runtime.now() < self.deadline and not closed then
      try(list)
    else
      local reason = closed and ": the client has been closed" or ": no time was left to ask"
      for _, item in ipairs(list) do
        item.error = errors.new(closed and "CLOSED" or "TIMED_OUT", failed_to(step, item) .. reason)
      end
    end
    local again, time = self:choose_retries(step, list, attempt, started)
    for _, item in ipairs(list) do
      if item.error and earlier[item] then item.error = after(item.error, earlier[item]) end
    end
    if #again == 0 or not runtime.sleep_until(time) then return end
    for _, item in ipairs(again) do
      earlier[item], item.error = item.error, nil
    end
    list = again
  end
end

---Carries the step out for each item that has no error yet. One that fails is given an `error`.
---@param step kafmoon.admin.Step
---@param list table[]
function Operation:run(step, list)
  self:attempt(step, list, function(pending)
    if step.locate then step.locate(pending) end
    local requests = self:split(step, items.healthy(pending))
    self:exchange(step, requests)
    for _, request in ipairs(requests) do
      self:read(step, request)
    end
  end)
end

---Carries out a step whose whole response is the answer.
---@param step kafmoon.admin.Step
---@param item? table what it is about
---@return table? entry
---@return kafmoon.Error?
function Operation:ask(step, item)
  local answer
  item = item or {}
  local function fill(_, entry)
    answer = entry
  end
  self:run(arguments.merge(step, { fill = fill }), { item })
  return answer, item.error
end

---A policy that never retries.
function Operation.once() end

return Operation
