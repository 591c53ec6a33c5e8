-- `kafmoon consume`: a line for each record. A group commits only what has been written out.
local buffer = require "string.buffer"
local failure = require "kafmoon.console.failure"
local ffi = require "ffi"
local newest = require "kafmoon.console.newest"
local on_stop = require "kafmoon.cli.on_stop"
local output = require "kafmoon.cli.output"
local retry = require "kafmoon.retry"
local runtime = require "kafmoon.runtime"
local terminal = require "kafmoon.display.terminal"
local text = require "kafmoon.text"

local IDLE_SECONDS, COMMIT_SECONDS = 0.2, 1

---@alias kafmoon.RecordFormat fun(out: string.buffer, record: kafmoon.Record)

---@param out string.buffer
---@param bytes ffi.cdata*?
---@param length integer
local function put_raw(out, bytes, length)
  if bytes then out:putcdata(bytes, length) end
end

---@param out string.buffer
---@param bytes ffi.cdata*?
---@param length integer
local function put_escaped(out, bytes, length)
  if bytes then out:put(text.printable(ffi.string(bytes, length))) end
end

---@param arguments table
---@return kafmoon.RecordFormat
local function choose_format(arguments)
  if arguments.json then return require("kafmoon.cli.json_records").put end
  local put = terminal.size(terminal.STDOUT) and put_escaped or put_raw
  local separator = arguments.key_separator
  return function(out, record)
    if separator then
      put(out, record:key_view())
      out:put(separator)
    end
    put(out, record:value_view())
    out:put "\n"
  end
end

---@param arguments table
---@return any place as the consumer takes it
local function choose_place(arguments)
  if arguments.from_end then return "end" end
  if not arguments.since then
    return (arguments.from_beginning or not arguments.group) and "beginning" or nil
  end
  local time = require("kafmoon.cli.moment")(arguments.since)
  if not time then
    local forms = "2026-01-31T09:00:00Z, an age such as 15m, or milliseconds since 1970"
    failure.misuse("--since takes %s, not %s", forms, text.quote(arguments.since))
  end
  return { timestamp_ms = time }
end

---@param ranges kafmoon.PartitionRange[]
---@param offset number
---@return table[]
local function starts_at(ranges, offset)
  local starts, furthest = {}, 0
  for i, range in ipairs(ranges) do
    local within = math.min(math.max(offset, range.start_offset), range.end_offset)
    starts[i] = { topic = range.topic, partition = range.partition, offset = within }
    furthest = math.max(furthest, range.end_offset)
  end
  if offset > furthest then
    failure.raise("OFFSET_OUT_OF_RANGE: offset %d is past the end, which is %d", offset, furthest)
  end
  return starts
end

---@param session kafmoon.console.Session
---@param consumer kafmoon.Consumer
---@param arguments table
local function start_reading(session, consumer, arguments)
  local topic, partition, place = arguments.topic, arguments.partition, choose_place(arguments)
  local count = #session:open_topic(topic, false)
  if (partition or 0) >= count then
    failure.raise("%s has no partition %d; it has %d", topic, partition, count)
  end
  local one = partition and { topic = topic, partition = partition }
  if arguments.last or arguments.offset then
    local ranges = newest.ranges(session, one or topic)
    local starts = arguments.last and newest.starts(session, ranges, arguments.last)
    failure.check(consumer:assign(starts or starts_at(ranges, arguments.offset)))
  elseif one then
    one.offset = place
    failure.check(consumer:assign(one))
  else
    failure.check(consumer:subscribe { topic, start = place })
  end
end

---@param batch kafmoon.Batch
---@param out string.buffer
---@param format kafmoon.RecordFormat
---@param wanted number
---@return number wanted how many are still wanted
local function format_batch(batch, out, format, wanted)
  for record in batch:records() do
    format(out, record)
    wanted = wanted - 1
    if wanted == 0 then break end
  end
  return wanted
end

---@class kafmoon.ConsumeState
---@field stopped boolean a signal came
---@field unwritten boolean records have been taken that the reader may never get

---@param consumer kafmoon.Consumer
---@param state kafmoon.ConsumeState
---@param timeout? number
---@return kafmoon.Error?
local function commit(consumer, state, timeout)
  if not consumer.options.group_id or state.unwritten or output.closed() then return nil end
  local _, err = consumer:commit(nil, timeout)
  return err
end

---@param consumer kafmoon.Consumer
---@param state kafmoon.ConsumeState
---@param arguments table
---@return boolean finished it came to the end that was asked for, or its reader left
local function copy(consumer, state, arguments)
  local out, format, wanted = buffer.new(), choose_format(arguments), arguments.count or math.huge
  local commit_at = runtime.now() + COMMIT_SECONDS
  local function stopped()
    return state.stopped
  end
  while wanted > 0 do
    local batch = failure.check(consumer:poll(IDLE_SECONDS))
    if batch.ended then return not state.stopped end
    state.unwritten = true
    wanted = format_batch(batch, out:reset(), format, wanted)
    local bytes, length = out:ref()
    if length > 0 and not output.write(bytes, length, stopped) then return not state.stopped end
    if length == 0 and output.closed() then return true end
    state.unwritten = false
    if runtime.now() > commit_at then
      local err = commit(consumer, state, COMMIT_SECONDS)
      -- The next commit covers these records too.
      if err and not (err.retriable or err.name == "PARTITIONS_LOST") then
        failure.check(nil, err)
      end
      commit_at = runtime.now() + COMMIT_SECONDS
    end
  end
  return true
end

---A command that is meant to end must not wait for ever for a broker that has gone.
---@param seconds number
---@return kafmoon.Policy
local function retry_for(seconds)
  local backoff = retry.exponential()
  return function(attempt)
    if attempt.elapsed < seconds then return backoff(attempt) end
  end
end

---@param session kafmoon.console.Session
---@param arguments table
return function(session, arguments)
  -- A group in a properties file is an application's own, whose records this must not take.
  arguments.group = arguments.group or session.typed.group_id
  if not arguments.group then
    for _, name in ipairs { "group_id", "group_instance_id", "group_remote_assignor" } do
      session.options[name] = nil
    end
  end
  local client, state = session:client(), { stopped = false, unwritten = false }
  local consumer = failure.as_typed(client.consumer, client, {
    group_id = arguments.group,
    enable_auto_commit = false,
    stop_at_end = arguments.until_end or false,
    retry = arguments.until_end and retry_for(client.options.default_api_timeout_ms / 1000) or nil,
    on_revoke = function(_, own)
      commit(own, state, session.timeout)
    end,
  })
  start_reading(session, consumer, arguments)
  on_stop(function()
    state.stopped = true
    consumer:stop()
  end)
  local returned, finished = pcall(copy, consumer, state, arguments)
  local err = commit(consumer, state, client.options.exit_timeout_ms / 1000)
  if not returned then error(finished, 0) end
  failure.check(nil, err)
  if not finished and (arguments.until_end or arguments.count) then
    failure.raise "stopped before the end"
  end
end
