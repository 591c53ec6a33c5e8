-- Fetches ahead of the script. Each broker has one Fetch under way at most, and two replies between
-- the wire and the script, sized so that all brokers together stay within `prefetch_max_bytes`.
local Reader = require "kafmoon.batch.reader"
local Reply = require "kafmoon.consumer.reply"
local Session = require "kafmoon.consumer.fetch_session"
local errors = require "kafmoon.errors"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"

---@class kafmoon.FetchNode
---@field id integer
---@field fetcher kafmoon.Fetcher
---@field session kafmoon.FetchSession
---@field replies table<kafmoon.Reply, true>
---@field reply_count integer
---@field fetching boolean
---@field scheduled boolean
---@field sent_at number
---@field not_before number
---@field timer? kafmoon.Timer
---@field overdue? kafmoon.Timer
---@field failures integer

---@class kafmoon.Fetcher
---@field engine kafmoon.ConsumerEngine
---@field nodes table<integer, kafmoon.FetchNode>
---@field node_count integer
---@field stopped boolean
local Fetcher = {}
Fetcher.__index = Fetcher

local REPLIES_PER_NODE = 2
local OVERDUE_SECONDS = 2
local EXPECTANT_WAIT_MS = 50
local NAMED_TOPICS_VERSION = 12
local LEAST_EMPTY_INTERVAL, MOST_EMPTY_INTERVAL = 0.001, 0.05

local OUT_OF_RANGE = errors.kinds.OFFSET_OUT_OF_RANGE.code
local SESSION_NOT_FOUND = errors.kinds.FETCH_SESSION_ID_NOT_FOUND.code

---@param engine kafmoon.ConsumerEngine
---@return kafmoon.Fetcher
function Fetcher.new(engine)
  return setmetatable({ engine = engine, nodes = {}, node_count = 0, stopped = false }, Fetcher)
end

---A broker that hangs may have lost its partitions long before the request times out.
---@param node kafmoon.FetchNode
local function on_overdue(node)
  if node.session.count == 0 then return end
  node.fetcher.engine.core.metadata:refresh()
  node.overdue:start(runtime.now() + OVERDUE_SECONDS)
end

---@param id integer
---@return kafmoon.FetchNode
function Fetcher:node(id)
  if not self.nodes[id] then
    self.node_count = self.node_count + 1
    self.nodes[id] = {
      id = id,
      fetcher = self,
      session = Session.new(),
      replies = {},
      reply_count = 0,
      fetching = false,
      scheduled = false,
      sent_at = 0,
      not_before = 0,
      failures = 0,
    }
    self.nodes[id].overdue = runtime.timer(on_overdue, self.nodes[id])
  end
  return self.nodes[id]
end

---Puts the partition in the session of the broker that it should be fetched from now, if any.
---@param partition kafmoon.Partition
function Fetcher:update(partition)
  local offset = partition.fetch_offset
  local wanted = offset
    and offset < (partition.end_offset or math.huge)
    and partition.leader >= 0
    and not (partition.paused or partition.halted or partition.resting)
    and not self.engine.positions:next_step(partition)
  local old, new =
    partition.node, wanted and self:node(partition.replica or partition.leader) or nil
  if old and old ~= new then
    old.session:remove(partition)
    self:schedule(old)
  end
  partition.node = new
  local looking_up = partition.target and partition.leader >= 0
  if looking_up and not (self.nodes[partition.leader] or self.stopped) then
    self.engine.core.connections:prepare(self:node(partition.leader).id, self)
  end
  if new then
    new.session:put(partition)
    self:schedule(new)
  end
end

---@param node kafmoon.FetchNode
---@param partition kafmoon.Partition
---@param entry table the partition's part of the response
---@param response table
function Fetcher:on_partition_error(node, partition, entry, response)
  local assignment, code = self.engine.assignment, entry.error_code
  local from_follower = node.id ~= partition.leader
  partition.replica = nil
  if code == OUT_OF_RANGE and from_follower then return assignment:update(partition) end

  local message = "broker %d refused to fetch %s at offset %d"
  local err = errors.new(code, message:format(node.id, partition.key, partition.fetch_offset), {
    node = node.id,
    offset = partition.fetch_offset,
  })
  local hint = entry.current_leader
  if hint then
    local metadata, id, epoch = self.engine.core.metadata, hint.leader_id, hint.leader_epoch
    metadata:hint(partition.topic, partition.partition, id, epoch, response.node_endpoints)
    if assignment:follow_leader(partition) then
      metadata:refresh()
      return assignment:update(partition)
    end
  end
  assignment:retry(partition, "Fetch", err)
end

---Queues the records of a partition. Returns whether there was anything to read.
---@param reply kafmoon.Reply
---@param partition kafmoon.Partition
---@param entry table
---@param is_first boolean no records came before these in the reply
---@return boolean
function Fetcher:on_records(reply, partition, entry, is_first)
  local engine, offset = self.engine, assert(partition.fetch_offset)
  local source = {
    topic = partition.topic,
    partition = partition.partition,
    offset = offset,
    until_offset = partition.end_offset,
    aborted_transactions = engine.isolation_level == 1 and entry.aborted_transactions or nil,
    max_decompressed_bytes = engine.options.max_decompressed_bytes,
  }
  local reader = Reader.new(entry.records.pointer, entry.records.length, reply.buffer, source)
  if reader.end_offset < 0 and not reader.damaged then
    -- A broker may cut any batch short but the first of the reply.
    if not is_first then return false end
    local problem = "is longer than the bytes that the broker holds for it"
    engine.assignment:report(
      partition,
      Reader.batch_error("CORRUPT_BATCH", source, offset, 0, problem)
    )
    return true
  end

  reply:add(partition, reader)
  reply.node.session.last_served = partition
  partition.halted, partition.unverified = reader.damaged, false
  if reader.end_offset > offset then
    partition.fetch_offset, partition.fetch_epoch = reader.end_offset, reader.last_epoch
  end
  engine.assignment:mark_ready(partition)
  self:update(partition)
  return partition.fetch_offset > offset
end

---@param node kafmoon.FetchNode
---@param response table
---@param buffer any
---@return boolean progressed
function Fetcher:on_response(node, response, buffer)
  local engine, session, now = self.engine, node.session, runtime.now()
  local reply, names = Reply.new(node, buffer), engine.core.metadata.topic_names
  local progressed, is_first = false, true
  for _, topic in ipairs(response.responses) do
    local assigned = engine.assignment.topics[names[topic.topic_id] or topic.topic]
    for _, entry in ipairs(topic.partitions) do
      local partition = assigned and assigned[entry.partition_index]
      local has_records = entry.records and entry.records.length > 0
      if not (partition and session:is_current(partition)) then
        progressed = progressed or has_records -- the next request differs
      elseif entry.error_code ~= 0 then
        self:on_partition_error(node, partition, entry, response)
      else
        partition.failures = 0
        if partition.replica and now > partition.replica_until then
          partition.replica = nil
          self:update(partition)
        end
        if has_records then
          progressed = self:on_records(reply, partition, entry, is_first) or progressed
        end
        local preferred = entry.preferred_read_replica
        if preferred >= 0 and engine.core.metadata.brokers[preferred] then
          partition.replica = preferred
          partition.replica_until = now + engine.client.options.metadata_max_age_ms / 1000
          self:update(partition)
        end
      end
      is_first = is_first and not has_records
    end
  end
  if reply.count > 0 then engine.changed:notify() end
  return progressed
end

---@param node kafmoon.FetchNode
---@param err kafmoon.Error
function Fetcher:on_failure(node, err)
  local engine = self.engine
  node.session:restart()
  if err.code == SESSION_NOT_FOUND then node.session:abandon() end
  engine.core.metadata:refresh()
  for partition in pairs(node.session.members) do
    if partition.replica and partition.leader ~= node.id then
      partition.replica = nil
      self:update(partition)
    end
  end
  if node.session.count == 0 then return end
  local delay = engine:retry_delay(node, "Fetch", err)
  if not delay then
    node.failures = 0
    engine:report(err)
  end
  node.not_before = runtime.now() + (delay or engine.error_interval)
end

---@param node kafmoon.FetchNode
---@param response? table
---@param err? kafmoon.Error
---@param call table
local function on_done(node, response, err, call)
  local self = node.fetcher
  node.fetching = false
  node.overdue:stop()
  if self.stopped then return end
  self:schedule(node)
  if response and response.error_code ~= 0 then
    local message = ("broker %d at %s refused a fetch"):format(node.id, call.address)
    err = errors.new(response.error_code, message, { node = node.id })
  end
  if err or not response then return self:on_failure(node, assert(err)) end

  if node.failures > 0 then retry.succeeded(self.engine.retry) end
  node.failures = 0
  node.session:accept(response, call.buffer.length >= call.body.max_bytes / 2)
  if not (self:on_response(node, response, call.buffer) or node.session.partial) then
    -- A broker that answers at once with nothing must not make us spin.
    local wait = math.min(self.engine.options.fetch_max_wait_ms / 1000, MOST_EMPTY_INTERVAL)
    node.not_before = node.sent_at + math.max(wait, LEAST_EMPTY_INTERVAL)
  end
end

---Whether another reply fits. Records of paused partitions make way, and are fetched again later.
---@param node kafmoon.FetchNode
---@return boolean
local function make_room(node)
  for reply in pairs(node.replies) do
    if node.reply_count < REPLIES_PER_NODE then break end
    for _, partition in ipairs(reply:only_paused() or {}) do
      partition:drop_fetched()
    end
  end
  return node.reply_count < REPLIES_PER_NODE
end

---@param node kafmoon.FetchNode
local function send(node)
  local self, now = node.fetcher, runtime.now()
  node.scheduled = false
  if self.stopped or node.fetching or node.session.count == 0 or not make_room(node) then return end
  if now < node.not_before then
    node.timer = node.timer or runtime.timer(send, node)
    return node.timer:start(node.not_before)
  end

  local engine, options = self.engine, self.engine.options
  local share = math.ceil(options.prefetch_max_bytes / (REPLIES_PER_NODE * self.node_count))
  -- A partition that is about to join must not find a long wait ahead of it.
  local expecting = engine.positions.under_way > 0 or engine.positions.scheduled
  local request = {
    max_wait_ms = math.min(options.fetch_max_wait_ms, expecting and EXPECTANT_WAIT_MS or math.huge),
    min_bytes = options.fetch_min_bytes,
    max_bytes = math.min(options.fetch_max_bytes, share),
    isolation_level = engine.isolation_level,
    rack_id = engine.client.options.client_rack,
  }
  node.session:build(request, options.max_partition_fetch_bytes)
  node.fetching, node.sent_at = true, now
  node.overdue:start(now + request.max_wait_ms / 1000 + OVERDUE_SECONDS)
  engine.core:submit("Fetch", request, {
    node = node.id,
    lane = self,
    views = true,
    fail_fast = true,
    deadline = math.huge,
    max_version = not node.session.uses_ids and NAMED_TOPICS_VERSION or nil,
  }, on_done, node)
end

---Lets the broker's next Fetch go out on the next turn, if it is due.
---@param node kafmoon.FetchNode
function Fetcher.schedule(_, node)
  if node.scheduled or node.fetching then return end
  node.scheduled = true
  runtime.defer(send, node)
end

function Fetcher:stop()
  if self.stopped then return end
  self.stopped = true
  for _, node in pairs(self.nodes) do
    if node.timer then node.timer:stop() end
  end
  self.engine.core:close_lane(self)
end

return Fetcher
