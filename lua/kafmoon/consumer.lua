-- The consumer that scripts hold. docs/consumer.md describes it; consumer/engine.lua has its parts.
local Engine = require "kafmoon.consumer.engine"
local arguments = require "kafmoon.consumer.arguments"
local closing = require "kafmoon.consumer.closing"
local cursors = require "kafmoon.consumer.cursor"
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local options = require "kafmoon.options"
local queries = require "kafmoon.consumer.queries"
local runtime = require "kafmoon.runtime"
local topic_lists = require "kafmoon.consumer.topic_lists"

local shield = runtime.shield

---@class kafmoon.Consumer
---@field client any
---@field options table<string, any>
---@field assignors kafmoon.Assignor[]
---@field engine? kafmoon.ConsumerEngine
---@field package anchor? userdata closes the engine if this handle is dropped
---@field package topics? kafmoon.WantedTopics from `subscribe`
---@field package partitions? table[] from `assign`
---@field package closed boolean
local Consumer = {}
Consumer.__index = Consumer

local consumer = {}

local CLOSE_SECONDS = 30

---@param resolved table<string, any>
local function check_combination(resolved)
  if resolved.group_id == "" then misuse.raise('option "group_id" must not be empty') end
  for _, name in ipairs { "group_instance_id", "group_remote_assignor" } do
    if resolved[name] and not resolved.group_id then
      misuse.raise("option %q needs a group_id", name)
    end
  end
  if resolved.group_remote_assignor and resolved.group_protocol ~= "consumer" then
    misuse.raise('option "group_remote_assignor" needs group_protocol = "consumer"')
  end
end

---@param client any
---@param given? table<string, any>
---@return kafmoon.Consumer
function consumer.new(client, given)
  local resolved, explicit = options.resolve("consumer", given, client.given)
  check_combination(resolved)
  local session = resolved.session_timeout_ms
  if not explicit.heartbeat_interval_ms then
    resolved.heartbeat_interval_ms = math.min(resolved.heartbeat_interval_ms, session / 3)
  elseif resolved.heartbeat_interval_ms >= session then
    misuse.raise('option "heartbeat_interval_ms" must be below session_timeout_ms (%d)', session)
  end
  local strategy = resolved.partition_assignment_strategy
  return setmetatable({
    client = client,
    options = resolved,
    assignors = resolved.group_id and require("kafmoon.consumer.group.assignors").resolve(strategy),
    closed = false,
  }, Consumer)
end

---@return string
function Consumer:__tostring()
  local group_id = self.options.group_id
  local name = group_id and ("kafmoon consumer of group %q"):format(group_id) or "kafmoon consumer"
  return self.closed and name .. " (closed)" or name
end

---@param engine kafmoon.ConsumerEngine
local function abandon(engine)
  closing.start(engine, runtime.now() + CLOSE_SECONDS, true)
end

---@param self kafmoon.Consumer
---@param core any
local function start_engine(self, core)
  local engine = Engine.new(self, core)
  self.engine, self.anchor = engine, runtime.on_collect(abandon, engine)
  if self.topics then engine:subscribe(self.topics) end
  if self.partitions then engine:assign(self.partitions) end
end

---The engine, started if need be. A forked child gets its own, which reads what the parent's did.
---@param self kafmoon.Consumer
---@param while_closing? boolean for what `on_revoke` may still do
---@return kafmoon.ConsumerEngine?
---@return kafmoon.Error?
local function engine_of(self, while_closing)
  local engine = self.engine
  if engine and engine.generation == runtime.start() then
    if not engine.closed or (while_closing and engine:busy()) then return engine end
  end
  if self.closed then return nil, errors.new("CLOSED", "the consumer has been closed") end
  local core, err = self.client:core()
  if not core then return nil, err end
  if engine and engine.core == core and (self.topics or self.partitions) then
    return nil, errors.new("CLOSED", "the consumer has been closed")
  end
  shield(start_engine, self, core)
  return self.engine
end

---Reads topics, by name or by Lua pattern, in place of those read so far.
---@param topics string|{ [integer]: string, pattern: string?, start: kafmoon.Place? }
---@return true?
---@return kafmoon.Error?
function Consumer:subscribe(topics)
  local wanted = arguments.subscription(topics)
  if self.partitions then
    misuse.raise("call unsubscribe before changing from assign to subscribe")
  end
  local engine, err = engine_of(self)
  if not engine then return nil, err end
  self.topics = wanted
  shield(engine.subscribe, engine, wanted)
  return true
end

---Reads exactly these partitions, without joining a group.
---@param partitions { topic: string, partition: integer, offset: kafmoon.Place? }[]
---@return true?
---@return kafmoon.Error?
function Consumer:assign(partitions)
  local items = arguments.assignment(partitions)
  if self.topics then misuse.raise("call unsubscribe before changing from subscribe to assign") end
  local engine, err = engine_of(self)
  if not engine then return nil, err end
  self.partitions = items
  shield(engine.assign, engine, items)
  return true
end

---The partitions that it reads now.
---@return kafmoon.TopicPartition[]
function Consumer:assignment()
  local engine = engine_of(self, true)
  return topic_lists.plain(engine and engine.assignment:list() or {})
end

---@param self kafmoon.Consumer
---@return kafmoon.ConsumerEngine?
---@return kafmoon.Error?
local function reading_engine(self)
  if not (self.topics or self.partitions or self.closed) then
    misuse.raise("call subscribe or assign before reading")
  end
  local engine, err = engine_of(self)
  if engine and engine.ownership:is_calling_back() then
    return nil, errors.new("DEADLOCK", "on_assign, on_revoke and on_lost cannot read records")
  end
  return engine, err
end

---Iterates over records until `stop`, or until none has come for `timeout`. Raises on an error.
---@param timeout? number
---@return fun(): kafmoon.Record?
function Consumer:records(timeout)
  runtime.deadline(timeout)
  local engine, err = reading_engine(self)
  if not engine then error(err) end
  return cursors.iterator(engine.delivery, self, nil, timeout or math.huge)
end

---@class kafmoon.Batch
---@field count integer
---@field ended boolean `stop` was called, or `stop_at_end` has reached every end
---@field package consumer kafmoon.Consumer
---@field package delivery kafmoon.Delivery
---@field package handout? kafmoon.Handout
local Batch = {}
Batch.__index = Batch

local function no_record() end

---@return fun(): kafmoon.Record?
function Batch:records()
  if not self.handout then return no_record end
  return cursors.iterator(self.delivery, self.consumer, self.handout)
end

---@return string
function Batch:__tostring()
  return ("batch of %d record%s"):format(self.count, self.count == 1 and "" or "s")
end

---Waits for a batch of records. It is empty if none came in time.
---@param timeout? number
---@return kafmoon.Batch?
---@return kafmoon.Error?
function Consumer:poll(timeout)
  local deadline = runtime.deadline(timeout)
  local engine, err = reading_engine(self)
  if not engine then return nil, err end
  local result
  result, err = cursors.next_batch(engine.delivery, false, deadline)
  if err then return nil, err end
  local handout = result ~= true and result or nil
  local batch = {
    count = handout and handout.count or 0,
    ended = result == true,
    consumer = self,
    delivery = engine.delivery,
    handout = handout,
  }
  return (setmetatable(batch, Batch))
end

---Ends the loop under way, or else the next one, after the record in hand.
function Consumer:stop()
  local engine = engine_of(self)
  if engine then shield(engine.delivery.stop, engine.delivery) end
end

---@param assignment kafmoon.Assignment
---@param method function
---@param partitions kafmoon.Partition[]
---@param argument any
local function apply_to_each(assignment, method, partitions, argument)
  for _, partition in ipairs(partitions) do
    method(assignment, partition, argument)
  end
  assignment.engine.changed:notify()
end

---@param self kafmoon.Consumer
---@param selection table[]
---@param method string of the assignment
---@param argument any
---@return true?
---@return kafmoon.Error?
local function change(self, selection, method, argument)
  local engine, err = engine_of(self)
  if not engine then return nil, err end
  local assignment = engine.assignment
  local partitions
  partitions, err = assignment:select(selection)
  if not partitions then return nil, err end
  shield(apply_to_each, assignment, assignment[method], partitions, argument)
  return true
end

---Moves to a place. Takes `(topic, partition, place)`, or `(partitions, place)`.
---@param topic? string|table
---@param partition? integer|kafmoon.Place
---@param place? kafmoon.Place
---@return true?
---@return kafmoon.Error?
function Consumer:seek(topic, partition, place)
  if type(topic) == "table" then place = partition end
  return change(self, arguments.selection(topic, partition), "seek", arguments.place(place))
end

---Stops handing out and fetching a partition, a topic, a list of partitions, or all.
---@param topic? string|table
---@param partition? integer
---@return true?
---@return kafmoon.Error?
function Consumer:pause(topic, partition)
  return change(self, arguments.selection(topic, partition), "set_paused", true)
end

---Undoes `pause`, and takes the same arguments.
---@param topic? string|table
---@param partition? integer
---@return true?
---@return kafmoon.Error?
function Consumer:resume(topic, partition)
  return change(self, arguments.selection(topic, partition), "set_paused", false)
end

---@param self kafmoon.Consumer
---@param timeout? number
---@return number
local function deadline_of(self, timeout)
  return runtime.deadline(timeout, self.client.options.default_api_timeout_ms / 1000)
end

---The offset of the next record that the script will get.
---@param topic string
---@param partition integer
---@param timeout? number
---@return number?
---@return kafmoon.Error?
function Consumer:position(topic, partition, timeout)
  local wanted, deadline = arguments.partition(topic, partition), deadline_of(self, timeout)
  local engine, err = engine_of(self, true)
  if not engine then return nil, err end
  return queries.position(engine, wanted, deadline)
end

---How far each position is behind the end of its log.
---@param timeout? number
---@return kafmoon.ConsumerLag?
---@return kafmoon.Error?
function Consumer:lag(timeout)
  local deadline = deadline_of(self, timeout)
  local engine, err = engine_of(self, true)
  if not engine then return nil, err end
  return queries.lag(engine, deadline)
end

---@param self kafmoon.Consumer
---@param method string
---@return kafmoon.ConsumerEngine?
---@return kafmoon.Error?
local function group_engine(self, method)
  if not self.options.group_id then misuse.raise("%s needs a consumer with a group_id", method) end
  return engine_of(self, true)
end

---The group's offset for a partition; nil and no error if it has none.
---@param topic string
---@param partition integer
---@param timeout? number
---@return number?
---@return kafmoon.Error?
function Consumer:committed(topic, partition, timeout)
  local wanted, deadline = arguments.partition(topic, partition), deadline_of(self, timeout)
  local engine, err = group_engine(self, "committed")
  if not engine then return nil, err end
  return queries.committed(engine, wanted, deadline)
end

---Commits all that was iterated, the record in hand included; or up to given records or offsets.
---@param what? kafmoon.Record|kafmoon.Offset|(kafmoon.Record|kafmoon.Offset)[]
---@param timeout? number
---@return true?
---@return kafmoon.Error?
function Consumer:commit(what, timeout)
  local offsets, deadline =
    what ~= nil and arguments.offsets(what) or nil, deadline_of(self, timeout)
  local engine, err = group_engine(self, "commit")
  if not engine then return nil, err end
  return engine.commits:commit(offsets, deadline)
end

---What a transaction needs in order to commit for this member.
---@return kafmoon.GroupMetadata?
---@return kafmoon.Error?
function Consumer:group_metadata()
  local engine, err = engine_of(self, true)
  if not engine then return nil, err end
  return engine:group_metadata()
end

---For each partition, the offset after all that was iterated, the record in hand included. Fails
---if a partition was taken away since the last call, with records that no call had covered.
---@return kafmoon.Offset[]?
---@return kafmoon.Error?
function Consumer:processed_offsets()
  local engine, err = engine_of(self, true)
  if not engine then return nil, err end
  return shield(engine.commits.claim, engine.commits)
end

---Goes back to the committed offsets, or to where it began in a partition that has none.
---@return true?
---@return kafmoon.Error?
function Consumer:rewind()
  local engine, err = engine_of(self)
  if not engine then return nil, err end
  engine.ownership.abandoned = nil
  return change(self, { {} }, "seek", "committed")
end

---Commits, leaves the group and gives up every partition. It may subscribe or assign again.
---@param timeout? number
---@return true?
---@return kafmoon.Error?
function Consumer:unsubscribe(timeout)
  local deadline, engine = runtime.deadline(timeout, CLOSE_SECONDS), self.engine
  self.topics, self.partitions = nil, nil
  if not (engine and engine:busy()) then return true end
  return engine:shutdown(deadline)
end

---Commits what is finished, if commits are automatic, and leaves the group.
---@param timeout? number
---@return true?
---@return kafmoon.Error?
function Consumer:close(timeout)
  runtime.deadline(timeout)
  self.closed = true
  return self:unsubscribe(timeout)
end

misuse.require_colon(Consumer, "consumer")

return consumer
