-- `kafmoon produce`: a record for each line.
local LineReader = require "kafmoon.cli.line_reader"
local Tally = require "kafmoon.cli.tally"
local buffer = require "string.buffer"
local failure = require "kafmoon.console.failure"
local ffi = require "ffi"
local log = require "kafmoon.log"
local native = require "kafmoon.native"
local on_stop = require "kafmoon.cli.on_stop"
local options = require "kafmoon.options"
local runtime = require "kafmoon.runtime"
local terminal = require "kafmoon.display.terminal"
local text = require "kafmoon.text"

ffi.cdef [[
  const uint8_t *kafmoon_memmem(const void *bytes, size_t size, const char *wanted,
                                size_t wanted_size) asm("memmem");
]]

-- An escape such as \u0000 takes six bytes for one.
local JSON_EXPANSION = 6

---@param settings string[]
---@return kafmoon.Header[]?
local function parse_headers(settings)
  local headers = {}
  for i, setting in ipairs(settings) do
    local key, value = setting:match "^([^=]+)=(.*)$"
    if not key then failure.misuse "--header takes NAME=VALUE" end
    headers[i] = { key = key, value = value }
  end
  return headers[1] and headers
end

---@alias kafmoon.LineSender fun(key: string?, value: any, number: integer): string?

---@param send kafmoon.LineSender
---@param arguments table
---@return kafmoon.LineTaker
local function plain_lines(send, arguments)
  local key, separator, keep_empty = arguments.key, arguments.key_separator, arguments.keep_empty
  local value = buffer.new()
  return function(line, length, number)
    if length == 0 and not keep_empty then return nil end
    local own_key, skipped = key, 0
    if separator and length > 0 then
      local found = ffi.C.kafmoon_memmem(line, length, separator, #separator)
      if found == nil then return "it has no key separator " .. text.quote(separator) end
      local key_length = tonumber(found - line) --[[@as integer]]
      own_key, skipped =
        key_length > 0 and ffi.string(line, key_length) or nil, key_length + #separator
    end
    local problem = send(own_key, value:set(line + skipped, length - skipped), number)
    return problem -- no tail call, which would count against the compiler's limit
  end
end

---@param send kafmoon.LineSender
---@param arguments table
---@param extras table the options that `send` passes on
---@param partition_count integer
---@return kafmoon.LineTaker
local function json_lines(send, arguments, extras, partition_count)
  local parse, common_headers = require("kafmoon.cli.json_records").parse, extras.headers
  local own_partitions = not (arguments.repartition or arguments.partition)
  return function(bytes, length, number)
    local line = ffi.string(bytes, length)
    local record, problem = parse(line)
    if not record then
      if line:find "^%s*%[" then return "a JSON array is not JSON Lines; try jq -c '.[]'" end
      return line:find "%S" and problem or nil
    end
    if own_partitions then
      if (record.partition or 0) >= partition_count then
        local message = "%s has no partition %d; add --repartition to place records by their keys"
        return message:format(arguments.topic, record.partition)
      end
      extras.partition = record.partition
    end
    extras.timestamp_ms, extras.headers = record.timestamp_ms, record.headers or common_headers
    if record.headers and common_headers then
      table.move(common_headers, 1, #common_headers, #record.headers + 1, record.headers)
    end
    return send(record.key, record.value, number)
  end
end

---@param path? string
---@return file* file
---@return number? size unless it is a pipe or a terminal
local function open_input(path)
  ---@type file*?, string?
  local file, problem = io.stdin, nil
  if path and path ~= "-" then
    file, problem = io.open(path, "rb")
  end
  if not file then failure.raise("cannot read %s", problem) end
  ---@cast file -nil
  local position = file:seek()
  local size = position and file:seek "end"
  if position then file:seek("set", position) end
  return file, size and size - position
end

---@param session kafmoon.console.Session
---@param arguments table
---@param tally kafmoon.Tally
---@return kafmoon.Producer
local function new_producer(session, arguments, tally)
  if session.typed.transactional_id then failure.misuse "produce does not use transactions" end
  session.options.transactional_id = nil -- an application's own, which this must not fence
  local client = session:client()
  return failure.as_typed(client.producer, client, {
    compression_type = arguments.compression,
    on_error = function(records, err)
      tally:lose(records, err)
    end,
  })
end

---@param tally kafmoon.Tally
---@param reader kafmoon.LineReader
---@param size? number
---@return fun() stop
local function show_progress(tally, reader, size)
  local write = log.output
  rawset(log, "output", function(line)
    tally:erase()
    write(line)
  end)
  local timer ---@type kafmoon.Timer
  timer = runtime.timer(function()
    tally:draw(reader.bytes, size)
    timer:start(runtime.now() + 0.1)
  end)
  timer:start(runtime.now())
  return function()
    timer:stop()
    tally:erase()
  end
end

---@param session kafmoon.console.Session
---@param arguments table
---@return integer status
return function(session, arguments)
  local topic, tally = arguments.topic, Tally.new()
  local extras = { tag = 0, partition = arguments.partition }
  extras.headers = parse_headers(arguments.header)
  local producer = new_producer(session, arguments, tally)
  local file, size = open_input(arguments.file)
  local client = session:client()
  local partition_count = #session:open_topic(topic, client.options.allow_auto_create_topics)
  if (arguments.partition or 0) >= partition_count then
    failure.raise("%s has no partition %d; it has %d", topic, arguments.partition, partition_count)
  end

  local function send(key, value, number)
    extras.tag = number
    local accepted, err = producer:send(topic, key, value, extras)
    if not accepted then return tostring(err) end
    tally.accepted = tally.accepted + 1
  end
  local longest = session.options.max_request_size or options.by_name.max_request_size.default
  local reader = LineReader.new(file, arguments.json and longest * JSON_EXPANSION or longest)
  local take = (arguments.json and json_lines or plain_lines)(
    send,
    arguments,
    extras,
    partition_count
  )

  local watched = terminal.size(terminal.STDERR) ~= nil
  local typed = terminal.size(native.km_file_descriptor(file)) ~= nil
  if watched and typed then io.stderr:write "Type a record on each line. Ctrl-D ends.\n" end
  local stop_progress = watched and not typed and show_progress(tally, reader, size)
  local stopped = false
  on_stop(function()
    if stopped then return end
    stopped = true
    runtime.sleep(client.options.exit_timeout_ms / 1000)
    producer:close(0) -- whatever has still not left is reported by its line
  end)
  local ended, problem = reader:read(take, function()
    return not (stopped or tally.error)
  end)
  producer:flush()
  producer:close()
  if stop_progress then stop_progress() end

  if problem then failure.say(("line %d: %s"):format(reader.number + 1, problem)) end
  if tally.error then failure.say(tally.error) end
  -- A signal is the only way in which a pipe from `tail -f` ever ends.
  local complete = ended or (stopped and not size and #reader.pending == 0)
  if complete and not tally.error then
    if watched then io.stderr:write("sent to ", topic, ": ", tally:summary(reader.bytes), "\n") end
    return 0
  end
  failure.say(tally:account(reader.number, ended))
  return failure.FAILED
end
