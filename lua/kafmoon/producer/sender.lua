-- Turns ready partitions into Produce requests. Each broker has a queue of partitions and at most
-- one request waiting for a slot, and batches are picked only once the slot is granted.
local errors = require "kafmoon.errors"
local native = require "kafmoon.native"
local outcome = require "kafmoon.producer.outcome"
local protocol = require "kafmoon.protocol"
local runtime = require "kafmoon.runtime"
local clear = require "table.clear"

local FIRST_WITH_ZSTD, LAST_WITH_NAMES = 7, 12

---@class kafmoon.ProducerNode
---@field id integer
---@field how table
---@field head integer
---@field tail integer
---@field waiting kafmoon.ProduceRequest|false for a slot
---@field listed boolean in the sender's `due`
---@field [integer] kafmoon.ProducerPartition

---@class kafmoon.ProduceRequest
---@field sender kafmoon.Sender
---@field node kafmoon.ProducerNode
---@field [integer] kafmoon.ProducerBatch

---@class kafmoon.Sender
---@field engine kafmoon.ProducerEngine
---@field nodes table<integer, kafmoon.ProducerNode>
---@field node_count integer
---@field due kafmoon.ProducerNode[] those that need a request
---@field pump_coming boolean
---@field window integer
---@field body table
local Sender = {}
Sender.__index = Sender

---@param engine kafmoon.ProducerEngine
---@return kafmoon.Sender
function Sender.new(engine)
  local options = engine.options
  return setmetatable({
    engine = engine,
    nodes = {},
    node_count = 0,
    due = {},
    pump_coming = false,
    -- Without sequences, only one batch at a time keeps a partition in order through retries.
    window = options.enable_idempotence and 5 or 1,
    body = {
      transactional_id = options.transactional_id,
      acks = options.acks,
      timeout_ms = options.request_timeout_ms,
      topic_data = {},
    },
  }, Sender)
end

---@param id integer
---@return kafmoon.ProducerNode
function Sender:add_node(id)
  local how = { node = id, deadline = math.huge, fail_fast = true, engine = self.engine }
  if self.engine.options.compression_type == "zstd" then how.min_version = FIRST_WITH_ZSTD end
  self.nodes[id] = { id = id, how = how, head = 1, tail = 0, waiting = false, listed = false }
  self.node_count = self.node_count + 1
  return self.nodes[id]
end

---@param node kafmoon.ProducerNode
function Sender:need_request(node)
  if node.waiting or node.listed or node.head > node.tail then return end
  node.listed = true
  self.due[#self.due + 1] = node
  if self.pump_coming then return end
  self.pump_coming = true
  runtime.defer(Sender.pump, self)
end

---Queues the partition if it can send. Whatever keeps it from that schedules it again as it ends.
---@param partition kafmoon.ProducerPartition
function Sender:schedule(partition)
  local leader = partition.leader
  if not partition.first then return end
  if leader < 0 then return self.engine.core.metadata:refresh() end
  if partition.queued_on == leader then return end
  local node = self.nodes[leader] or self:add_node(leader)
  partition.queued_on = leader
  node.tail = node.tail + 1
  node[node.tail] = partition
  self:need_request(node)
end

---@param node kafmoon.ProducerNode not empty
---@return kafmoon.ProducerPartition
local function pop(node)
  local head = node.head
  local partition = node[head]
  node[head] = nil
  if head == node.tail then
    node.head, node.tail = 1, 0
  else
    node.head = head + 1
  end
  if partition.queued_on == node.id then partition.queued_on = -1 end
  return partition
end

---Drops partitions that cannot send from the front of the queue.
---@param node kafmoon.ProducerNode
---@param now number
---@return kafmoon.ProducerBatch? batch that the one in front would send
function Sender:peek(node, now)
  if node.head > node.tail then return nil end
  local partition = node[node.head]
  local current = partition.queued_on == node.id and partition.leader == node.id
  local batch = current and partition:next_batch(now, self.window)
  if batch and self.engine.identities:admits(partition) then return batch end
  pop(node)
  return self:peek(node, now) -- a loop that rarely repeats would keep callers from being compiled
end

---Gives the batch its final size, numbers and bytes.
---@param batch kafmoon.ProducerBatch
---@return boolean sealed if not, it has failed
function Sender:seal(batch)
  local engine, partition = self.engine, batch.partition
  local topic = partition.topic
  if batch.count == 0 then batch.count = native.km_batch_close(batch.native) end
  if topic.limit_learned then engine:fit(batch) end

  local identity = partition.in_flight == 0 and engine.identities:renewal(partition)
  if identity then
    for _, stranded in ipairs(partition:restart(identity)) do
      engine:fail(stranded, outcome.unknown(stranded, partition.last_error or nil))
    end
  end
  identity = partition.identity --[[@as kafmoon.Identity]]
  if identity.epoch >= 0 then partition:number(batch) end
  if native.km_batch_seal(batch.native, identity.id, identity.epoch, batch.sequence or -1) < 0 then
    engine:fail(batch, errors.new("SYSTEM_ERROR", "not enough memory to compress a batch"))
    return false
  end
  local writer = batch.native.writer
  partition.chain, partition.size = writer.chain, writer.size
  return true
end

---@param request kafmoon.ProduceRequest
---@param batch kafmoon.ProducerBatch
---@param topic_data table[]
local function include(request, batch, topic_data)
  local partition = batch.partition
  local topic = partition.topic
  local entry = topic.entry
  if topic.entry_for ~= request then
    topic.entry_for, entry.topic_id = request, topic.id or protocol.ZERO_UUID
    clear(entry.partition_data)
    topic_data[#topic_data + 1] = entry
  end
  entry.partition_data[#entry.partition_data + 1] = partition
  request[#request + 1] = batch
  batch.in_flight = true
  partition.in_flight, partition.node = partition.in_flight + 1, request.node.id
end

---@param request kafmoon.ProduceRequest
---@return table? body
local function build(request)
  local self, node = request.sender, request.node
  local engine, topic_data = self.engine, self.body.topic_data
  node.waiting = false
  if engine.closed then return nil end
  clear(topic_data)
  local now, room = runtime.now(), engine.options.max_request_size
  local batch = self:peek(node, now)
  while batch and (not request[1] or batch.native.writer.size <= room) do
    pop(node)
    if self:seal(batch) then
      include(request, batch, topic_data)
      room = room - batch.partition.size
    end
    batch = self:peek(node, now)
  end
  -- Only now, as a request carries one batch for each partition.
  for i = 1, #request do
    if request[i].next then self:schedule(request[i].partition) end
  end
  self:need_request(node)
  return request[1] and self.body
end

---The broker could not be reached, which counts as an attempt for all that was waiting for it.
---@param node kafmoon.ProducerNode
---@param err kafmoon.Error
function Sender:unreachable(node, err)
  node.waiting = false
  self.engine.core.metadata:refresh()
  local now, batches = runtime.now(), {}
  while self:peek(node, now) do
    batches[#batches + 1] = pop(node):next_batch(now, self.window)
  end
  for _, batch in ipairs(batches) do
    if not batch.settled then outcome.attempt_failed(self.engine, batch, err, node.id) end
    self:schedule(batch.partition)
  end
end

---@param request kafmoon.ProduceRequest
---@param response? table
---@param err? kafmoon.Error
---@param call table
local function finished(request, response, err, call)
  local self, node = request.sender, request.node
  if self.engine.closed then return end
  if node.waiting == request then return self:unreachable(node, assert(err)) end
  outcome.read(self.engine, request, response, err, call)
  local spare = self.engine.spare_batches
  for i = 1, #request do
    local batch = request[i]
    self:schedule(batch.partition)
    if batch.settled then spare[#spare + 1] = batch end
  end
end

function Sender:pump()
  local engine, due = self.engine, self.due
  self.pump_coming = true
  while due[1] and not engine.closed do
    local node = due[#due]
    due[#due], node.listed = nil, false
    if self:peek(node, runtime.now()) then
      local request = { sender = self, node = node }
      node.waiting = request
      node.how.max_version = engine.max_version
        or (engine.topics.lack_ids and LAST_WITH_NAMES)
        or nil
      engine.core:submit("Produce", build, node.how, finished, request)
    end
  end
  self.pump_coming = false
end

return Sender
