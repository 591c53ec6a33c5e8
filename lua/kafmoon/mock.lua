-- A small Kafka cluster on loopback sockets, which fails on demand. docs/mock.md describes it.
local Broker = require "kafmoon.mock.broker"
local Topics = require "kafmoon.mock.topics"
local faults = require "kafmoon.mock.faults"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"
local versions = require "kafmoon.mock.versions"

local mock = {}

local OPTIONS = {
  brokers = "number",
  partitions = "number",
  auto_create_topics = "boolean",
  max_message_bytes = "number",
  versions = "table",
  features = "table",
}
local MAX_BROKERS = 100
local MAX_HISTORY = 10000

---@alias kafmoon.mock.Interceptor fun(request: table, context: kafmoon.mock.Context): table?

---@class kafmoon.mock.Cluster
---@field bootstrap_servers string
---@field brokers kafmoon.mock.Broker[] by node id
---@field topics kafmoon.mock.Topics
---@field auto_create_topics boolean
---@field max_message_bytes number
---@field features table<string, integer>
---@field faults kafmoon.mock.Fault[]
---@field interceptors { api: string, fn: kafmoon.mock.Interceptor }[] replaced, never changed
---@field changed table a condition, notified when a log grows, a leader moves or a socket closes
---@field next_producer_id integer
---@field connection_count integer
---@field closed boolean
---@field private history table<integer, table>
---@field private request_count integer
local Cluster = {}
Cluster.__index = Cluster

---@param what string
---@param value any
---@param low number
---@param high number
local function check_integer(what, value, low, high)
  if type(value) == "number" and value % 1 == 0 and value >= low and value <= high then return end
  misuse.raise("%s must be an integer from %d to %d, not %s", what, low, high, text.quote(value))
end

---@param options? table
---@return kafmoon.mock.Cluster?
---@return kafmoon.Error?
function mock.cluster(options)
  misuse.check("the options", options, "table?")
  options = options or {}
  misuse.check_fields("mock option", options, OPTIONS)
  check_integer("brokers", options.brokers or 1, 1, MAX_BROKERS)
  check_integer("partitions", options.partitions or 1, 1, Topics.MAX_PARTITIONS)
  local limits = versions.parse(options.versions or {})
  local cluster = setmetatable({
    brokers = {},
    auto_create_topics = options.auto_create_topics ~= false,
    max_message_bytes = options.max_message_bytes or 1048588,
    features = options.features or {},
    faults = {},
    interceptors = {},
    changed = runtime.condition(),
    next_producer_id = 1000,
    connection_count = 0,
    closed = false,
    history = {},
    request_count = 0,
  }, Cluster)
  cluster.topics = Topics.new(cluster.brokers, cluster.changed, options.partitions or 1)
  local addresses = {}
  for id = 1, options.brokers or 1 do
    local broker = Broker.new(cluster, id, limits)
    cluster.brokers[id] = broker
    local ok, err = broker:start()
    if not ok then
      cluster:close()
      return nil, err
    end
    addresses[id] = broker.host .. ":" .. broker.port
  end
  cluster.bootstrap_servers = table.concat(addresses, ",")
  return cluster
end

---@private
---@param id integer
---@return kafmoon.mock.Broker
function Cluster:broker(id)
  check_integer("the node id", id, 1, #self.brokers)
  return self.brokers[id]
end

---@private
---@param name string
---@param index integer
---@return kafmoon.mock.Partition
function Cluster:existing_partition(name, index)
  local topic = self.topics.by_name[name]
  if not topic then misuse.unknown("topic", name, self.topics.by_name) end
  check_integer("the partition", index, 0, topic.partition_count - 1)
  return topic.partitions[index]
end

---@param name string
---@param options? { partitions: integer?, replication_factor: integer? }
---@return string id
function Cluster:create_topic(name, options)
  misuse.check("the topic", name, "string")
  misuse.check("the options", options, "table?")
  options = options or {}
  local types = { partitions = "number", replication_factor = "number" }
  misuse.check_fields("topic option", options, types)
  local code, message = self.topics:refusal(name, options.partitions, options.replication_factor)
  if code then misuse.raise("cannot create topic %s: %s", text.quote(name), message) end
  return self.topics:create(name, options.partitions, options.replication_factor).id
end

---@param name string
function Cluster:delete_topic(name)
  self:existing_partition(name, 0)
  self.topics:delete(name)
end

---Closes the broker's sockets. Other replicas take over its partitions, unless `elect` is false.
---@param id integer
---@param options? { elect: boolean? }
function Cluster:stop_broker(id, options)
  misuse.check("the options", options, "table?")
  misuse.check_fields("stop option", options or {}, { elect = "boolean" })
  self:broker(id):stop()
  self.topics:depose(id, not options or options.elect ~= false)
end

---Listens on the same port again, and takes the leaderless partitions that it has a replica of.
---@param id integer
---@return true?
---@return kafmoon.Error?
function Cluster:start_broker(id)
  if self.closed then misuse.raise("the mock cluster is closed") end
  local ok, err = self:broker(id):start()
  if ok then self.topics:restore(id) end
  return ok, err
end

---@param topic string
---@param index integer
---@param id integer -1 for no leader
function Cluster:move_leader(topic, index, id)
  local partition = self:existing_partition(topic, index)
  if id ~= -1 and not self:broker(id).running then misuse.raise("broker %d is stopped", id) end
  self.topics:set_leader(partition, id)
end

---Limits the versions that brokers offer from now on.
---@param limits table
---@param id? integer every broker by default
function Cluster:set_versions(limits, id)
  local parsed = versions.parse(limits)
  for _, broker in ipairs(id and { self:broker(id) } or self.brokers) do
    broker.limits = parsed
  end
end

---@param topic string
---@param index integer
---@return { leader: integer, leader_epoch: integer, start_offset: number, end_offset: number }
function Cluster:partition(topic, index)
  local partition = self:existing_partition(topic, index)
  return {
    leader = partition.leader,
    leader_epoch = partition.leader_epoch,
    start_offset = partition.log.start_offset,
    end_offset = partition.log.end_offset,
  }
end

---Adds record batches to a log without any of Produce's checks.
---@param topic string
---@param index integer
---@param bytes string
---@param options? { offset: number?, count: integer? }
---@return number offset of the first
function Cluster:append(topic, index, bytes, options)
  misuse.check("the batches", bytes, "string")
  misuse.check("the options", options, "table?")
  options = options or {}
  misuse.check_fields("append option", options, { offset = "number", count = "number" })
  if self.auto_create_topics and not self.topics.by_name[topic] then self:create_topic(topic) end
  local partition = self:existing_partition(topic, index)
  local offset = options.offset or partition.log.end_offset
  check_integer("offset", offset, partition.log.end_offset, 2 ^ 53)
  if options.count then
    check_integer("count", options.count, 1, 2 ^ 31)
    partition.log:append_verbatim(bytes, partition.leader_epoch, offset, options.count)
  elseif not partition.log:append_all(bytes, partition.leader_epoch, offset) then
    misuse.raise("the bytes are not whole record batches; give `count` to store them as they are")
  end
  self.changed:notify()
  return offset
end

---A log's record batches, as a Fetch of everything would give them.
---@param topic string
---@param index integer
---@return string
function Cluster:read(topic, index)
  local log = self:existing_partition(topic, index).log
  return log:read(log.start_offset, math.huge, true)
end

---Loses the batches from the one that holds the offset, as an unclean election does.
---@param topic string
---@param index integer
---@param offset number
function Cluster:truncate(topic, index, offset)
  local partition = self:existing_partition(topic, index)
  check_integer("the offset", offset, partition.log.start_offset, partition.log.end_offset)
  partition.log:truncate(offset)
  partition.producers = {}
  self.changed:notify()
end

---Moves the log's start, as retention does.
---@param topic string
---@param index integer
---@param offset number
function Cluster:delete_records(topic, index, offset)
  local log = self:existing_partition(topic, index).log
  check_integer("the offset", offset, log.start_offset, log.end_offset)
  log.start_offset = offset
  self.changed:notify()
end

---Answers the next matching requests with an error.
---@param given table
---@return fun() remove
function Cluster:fail(given)
  local fault = faults.parse(given)
  if not versions.is_served(fault.api) then
    misuse.raise("the mock does not serve %s; answer it with intercept", fault.api)
  end
  if fault.node then self:broker(fault.node) end
  table.insert(self.faults, fault)
  return function()
    fault.times = 0
  end
end

---Passes requests to a function first. The earliest added runs first.
---@param api string a name, or "*"
---@param fn kafmoon.mock.Interceptor
---@return fun() remove
function Cluster:intercept(api, fn)
  if api ~= "*" then versions.api(api) end
  misuse.check("the interceptor", fn, "function")
  local added = { api = api, fn = fn }
  self.interceptors = { unpack(self.interceptors) }
  table.insert(self.interceptors, added)
  return function()
    local others = {}
    for _, interceptor in ipairs(self.interceptors) do
      if interceptor ~= added then others[#others + 1] = interceptor end
    end
    self.interceptors = others
  end
end

---@param entry table
function Cluster:remember(entry)
  self.request_count = self.request_count + 1
  self.history[self.request_count], self.history[self.request_count - MAX_HISTORY] = entry, nil
end

---The latest requests, oldest first.
---@param api? string
---@return table[]
function Cluster:requests(api)
  if api ~= nil then versions.api(api) end
  local list = {}
  for i = math.max(1, self.request_count - MAX_HISTORY + 1), self.request_count do
    if not api or self.history[i].api == api then list[#list + 1] = self.history[i] end
  end
  return list
end

function Cluster:close()
  self.closed = true
  for _, broker in ipairs(self.brokers) do
    broker:stop()
  end
  self.changed:notify()
end

function Cluster:__tostring()
  return "mock cluster at " .. self.bootstrap_servers
end

return mock
