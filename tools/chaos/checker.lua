-- Judges a history: what the clients were told, against what another client finds in the logs.
local checker = {}

-- Seconds by which a call may outlast its timeout, since four JVMs share the machine.
local SLACK = 3
local RESUME_WITHIN = 30
local STAGES = { ["end"] = "acknowledged", read = "read", copied = "copied" }

---@alias chaos.Log { partition: integer, offset: number, value: string }[]
---@alias chaos.Report fun(rule: string, format: string, ...: any)

---@class chaos.History
---@field partitions integer
---@field lives chaos.Life[]
---@field repairs { time: number, faults: string }[]
---@field commits { partition: integer, offset: number, time: number }[] as the brokers showed them
---@field input chaos.Log
---@field output chaos.Log

---@param value string
---@return string id of the call that sent it
---@return number time
local function parse(value)
  local id, time = value:match "^(%S+) (%S+)"
  return id or value, tonumber(time) or 0
end

---@param lives chaos.Life[]
---@return fun(): table?
local function events(lives)
  return coroutine.wrap(function()
    for _, life in ipairs(lives) do
      for _, event in ipairs(life.events) do
        coroutine.yield(event)
      end
    end
  end)
end

---@param life chaos.Life
---@param call table
---@param now number
---@return number seconds past its deadline, or past the end of a pause that held it up
local function lateness(life, call, now)
  local deadline = call.time + call.timeout
  for _, pause in ipairs(life.pauses) do
    if pause.to > call.time and pause.from < deadline + SLACK then
      deadline = deadline + pause.to - pause.from
    end
  end
  return now - deadline
end

---@param life chaos.Life
---@param report chaos.Report
local function check_calls(life, report)
  local open, last = {}, life.events[#life.events] or {}
  for _, event in ipairs(life.events) do
    if event.event == "begin" then open[event.id] = event end
    if event.event == "end" then
      local call = open[event.id]
      open[event.id] = nil
      local late = call and lateness(life, call, event.time)
      if not call then
        report("ended twice", "%s", event.id)
      elseif late > SLACK then
        report("late", "%s %s ended %.1f s after its deadline", call.kind, event.id, late)
      end
    end
  end
  for id, call in pairs(open) do
    if not life.killed or lateness(life, call, last.time) > SLACK then
      report("never ended", "%s %s", call.kind, id)
    end
  end
  local clean = life.killed or (life.status == 0 and last.event == "closed")
  if not clean or life.stderr:find "stack traceback" then
    report("crashed", "%s, with status %s: %s", life.name, life.status, life.stderr:sub(-2000))
  end
end

---@param history chaos.History
---@param report chaos.Report
local function check_input(history, report)
  local sent, found, latest = {}, {}, {}
  for event in events(history.lives) do
    if event.kind == "send" then sent[event.id] = {} end
    if event.event == "end" and sent[event.id] then sent[event.id] = event end
  end
  for _, record in ipairs(history.input) do
    local id = parse(record.value)
    local ending, place = sent[id], record.partition .. "/" .. record.offset
    if not ending then
      report("invented", "%q at %s", record.value, place)
    elseif found[id] then
      report("duplicated", "%s is at %s and at %s", id, found[id], place)
    elseif ending.error and not ending.maybe_applied then
      report("written though refused", "%s is at %s after %s", id, place, ending.message)
    elseif ending.value then
      local life, number = id:match "^(.*):(%d+)$"
      local stream = life .. " " .. record.partition
      if tonumber(number) < (latest[stream] or 0) then
        report("reordered", "%s at %s", id, place)
      end
      latest[stream] = tonumber(number)
      local right_offset = ending.offset == record.offset or ending.offset == -1
      if
        ending.value ~= record.value
        or ending.partition ~= record.partition
        or not right_offset
      then
        report("misplaced", "%s is at %s, not %s/%s", id, place, ending.partition, ending.offset)
      end
    end
    found[id] = place
  end
  for id, ending in pairs(sent) do
    if ending.value and not found[id] then report("lost", "%s", id) end
  end
end

---@param history chaos.History
---@param report chaos.Report
local function check_group(history, report)
  local values, read = {}, {}
  for _, record in ipairs(history.input) do
    values[record.partition .. "/" .. record.offset] = record.value
  end
  for event in events(history.lives) do
    if event.event == "read" then
      local place = event.partition .. "/" .. event.offset
      read[place] = math.min(read[place] or math.huge, event.time)
      if values[place] ~= event.value then report("misread", "%q at %s", event.value, place) end
    end
  end
  for place in pairs(values) do
    if not read[place] then report("unread", "%s", place) end
  end
  -- A kill at that moment would have lost the record.
  local covered = {}
  for _, commit in ipairs(history.commits) do
    local first = covered[commit.partition] or 0
    for offset = first, commit.offset - 1 do
      local place = commit.partition .. "/" .. offset
      if (read[place] or math.huge) > commit.time then report("committed early", "%s", place) end
    end
    covered[commit.partition] = math.max(first, commit.offset)
  end
end

---@param log chaos.Log
---@param partition integer
---@return string[]
local function values_of(log, partition)
  local values = {}
  for _, record in ipairs(log) do
    if record.partition == partition then values[#values + 1] = record.value end
  end
  return values
end

---@param history chaos.History
---@param report chaos.Report
local function check_copy(history, report)
  for partition = 0, history.partitions - 1 do
    local input, output = values_of(history.input, partition), values_of(history.output, partition)
    for i = 1, math.max(#input, #output) do
      if input[i] ~= output[i] then
        report(
          "miscopied",
          "record %d of partition %d is %s, not %s",
          i,
          partition,
          output[i],
          input[i]
        )
        break
      end
    end
  end
end

---How long after `time` it took for a new record on every partition to be acknowledged, for one to
---be read and for one to be copied.
---@param history chaos.History
---@param time number
---@return number? seconds
---@return string? missing
function checker.resumption(history, time)
  local first, slowest = {}, time
  for event in events(history.lives) do
    if event.time >= time and event.value and select(2, parse(event.value)) >= time then
      local key = STAGES[event.event] .. " on partition " .. event.partition
      first[key] = math.min(first[key] or math.huge, event.time)
    end
  end
  for _, stage in pairs(STAGES) do
    for partition = 0, history.partitions - 1 do
      local key = stage .. " on partition " .. partition
      if not first[key] then return nil, "nothing new was " .. key end
      slowest = math.max(slowest, first[key])
    end
  end
  return slowest - time
end

---Whether the group and the copiers have got to the end of the input.
---@param history chaos.History
---@return boolean
function checker.is_drained(history)
  local drained = #history.output >= #history.input
  check_group(history, function(rule)
    drained = drained and rule ~= "unread"
  end)
  return drained
end

---@param history chaos.History
---@return table<string, string[]> violations by rule
function checker.check(history)
  local violations = {}
  local function report(rule, format, ...)
    violations[rule] = violations[rule] or {}
    table.insert(violations[rule], format:format(...))
  end
  for _, life in ipairs(history.lives) do
    check_calls(life, report)
  end
  check_input(history, report)
  check_group(history, report)
  check_copy(history, report)
  for _, repair in ipairs(history.repairs) do
    local seconds, missing = checker.resumption(history, repair.time)
    if not seconds or seconds > RESUME_WITHIN then
      report("stuck", "after %s: %s", repair.faults, missing or ("%.0f s"):format(seconds))
    end
  end
  return violations
end

return checker
