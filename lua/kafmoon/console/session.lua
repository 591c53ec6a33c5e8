-- The configuration from the command line, and the clients that a command has opened with it.
local failure = require "kafmoon.console.failure"
local kafka = require "kafmoon"
local log = require "kafmoon.log"
local options = require "kafmoon.options"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"

local DEFAULT_TIMEOUT = 4

---@class kafmoon.console.Session
---@field options table<string, any>
---@field typed table<string, any> those from -X
---@field timeout number seconds that a broker gets to answer
---@field cluster? kafmoon.mock.Cluster with --mock
---@field clients table<kafmoon.Client, true>
---@field own_client? kafmoon.Client
---@field own_admin? any
local Session = {}
Session.__index = Session

local new_client = kafka.client

---@param settings string[]
---@return table<string, any>
local function parse_settings(settings)
  local typed = {}
  for _, setting in ipairs(settings) do
    local name, written = setting:match "^([^=]+)=(.*)$"
    if not name then failure.misuse "-X takes NAME=VALUE" end
    local value, problem = options.parse(name, written)
    if problem then failure.misuse("-X: %s", problem) end
    typed[name:gsub("%.", "_")] = value
  end
  return typed
end

---@param arguments table
---@return kafmoon.console.Session
function Session.new(arguments)
  local self = setmetatable({ options = {}, clients = {} }, Session)
  self.typed, self.timeout = parse_settings(arguments.set), arguments.timeout or DEFAULT_TIMEOUT
  local from_environment = os.getenv "KAFMOON_BOOTSTRAP_SERVERS"
  local layers = { { bootstrap_servers = from_environment ~= "" and from_environment or nil } }
  for _, path in ipairs(arguments.config) do
    local loaded, err = kafka.config.load(path)
    if not loaded then failure.misuse("%s", err.message) end
    table.insert(layers, loaded)
  end
  table.insert(layers, self.typed)
  if arguments.mock then
    self.cluster = failure.check(require("kafmoon.mock").cluster { brokers = 3 })
  end
  local servers = self.cluster and self.cluster.bootstrap_servers or arguments.brokers
  table.insert(layers, { bootstrap_servers = servers })
  for _, layer in ipairs(layers) do
    for name, value in pairs(layer) do
      self.options[name] = value
    end
  end
  return self
end

---`kafka.client` for scripts. One that names no cluster gets the command line's, with its options.
---@param given? table
---@return kafmoon.Client
function Session:new_client(given)
  local merged = options.check("client", given)
  for name, value in pairs(merged.bootstrap_servers and {} or self.options) do
    if merged[name] == nil then merged[name] = value end
  end
  for known in pairs(self.clients) do
    if known.closed and not known.lost_output then self.clients[known] = nil end
  end
  local client = new_client(merged)
  self.clients[client] = true
  return client
end

---@return kafmoon.Client
function Session:client()
  if not self.options.bootstrap_servers then
    failure.misuse "name a cluster with -b HOST:PORT or KAFMOON_BOOTSTRAP_SERVERS, or try --mock"
  end
  self.own_client = self.own_client or failure.as_typed(self.new_client, self)
  return self.own_client
end

---An admin client that reports a broker that it cannot reach, rather than waits for it.
---@return any
function Session:admin()
  local patient = kafka.retry.exponential()
  self.own_admin = self.own_admin
    or self:client():admin {
      timeout = self.timeout,
      retry = function(attempt)
        if not (attempt.error.disconnected and attempt.attempt > 1) then return patient(attempt) end
      end,
    }
  return self.own_admin
end

---@param fn function
---@param ... any
---@return any result
---@return any err
function Session.quietly(fn, ...)
  -- A failure that is about to be reported needs no warnings before it.
  local level = log.level
  log.level = os.getenv "KAFMOON_LOG" and level or "error"
  local returned, result, err = pcall(fn, ...)
  log.level = level
  if not returned then error(result, 0) end
  return result, err
end

---@param topics? string[]
---@return kafmoon.MetadataView?
---@return kafmoon.Error?
function Session:metadata(topics)
  local how = { timeout = self.timeout, fail_fast = true, refresh = true }
  local client = self:client()
  return self.quietly(client.metadata, client, topics, how)
end

---Raises unless some leader of the topic answers. The usual reason is a broker that advertises an
---address which only its own network can reach.
---@param partitions { leader: integer }[]
function Session:reach_leader(partitions)
  local asked, waiting, answered, last_error = {}, 0, false, nil
  local how = { timeout = self.timeout, fail_fast = true, retry = false }
  for _, partition in ipairs(partitions) do
    if partition.leader >= 0 and not asked[partition.leader] then
      asked[partition.leader], waiting, how.node = true, waiting + 1, partition.leader
      self:client():send("ApiVersions", {}, how, function(response, err)
        waiting, answered, last_error = waiting - 1, answered or response ~= nil, err
      end)
    end
  end
  while waiting > 0 and not answered do
    self:client():poll(0.05)
  end
  if answered or not last_error then return end
  failure.raise("%s; the cluster advertises that address", tostring(last_error))
end

---A topic's partitions, once it is known to be usable.
---@param name string
---@param create boolean lets the broker create it
---@return { partition: integer, leader: integer }[]
function Session:open_topic(name, create)
  if #name > 249 or not name:find "^[%w._-]+$" then
    failure.misuse("%s is no topic name: use letters, digits, '.', '_' and '-'", text.quote(name))
  end
  local deadline, pause = runtime.now() + self.timeout, 0.01
  while true do
    local topic = failure.check(self:metadata { name }).topics[name]
    local err = topic.error
    if not err then
      self.quietly(self.reach_leader, self, topic.partitions)
      return topic.partitions
    end
    local missing = err.name == "UNKNOWN_TOPIC_OR_PARTITION"
    if not err.retriable or (missing and not create) or runtime.now() > deadline then
      if missing then failure.raise("%s: topic %s does not exist", err.name, name) end
      failure.check(nil, err)
    end
    local request = { topics = { { name = name } }, allow_auto_topic_creation = create }
    self:client():request("Metadata", request, { timeout = self.timeout })
    runtime.sleep(pause)
    pause = math.min(pause * 2, 0.25)
  end
end

---Ends each consumer's loop after its record in hand.
---@return boolean any
function Session:stop_consumers()
  local any = false
  for client in pairs(self.clients) do
    for child in pairs(client.children) do
      local consumer = child.kind == "consumer" and (child --[[@as any]]).weak.handle
      if consumer then
        consumer:stop()
        any = true
      end
    end
  end
  return any
end

---Flushes, commits and leaves groups.
---@return integer status
function Session:close()
  local status = 0
  for client in pairs(self.clients) do
    local _, err = client:close(client.options.exit_timeout_ms / 1000)
    if err then failure.say(err) end
    if err or client.lost_output then status = failure.FAILED end
  end
  runtime.drain()
  if self.cluster then self.cluster:close() end
  return status
end

return Session
