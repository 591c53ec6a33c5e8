-- The cluster at a glance, as lists for the prompt's helpers and for the subcommands.
local failure = require "kafmoon.console.failure"
local grid = require "kafmoon.display.grid"
local null = require "kafmoon.null"
local runtime = require "kafmoon.runtime"

local views = {}

local check, with_columns = failure.check, grid.with_columns

---@param session kafmoon.console.Session
---@return any admin once the cluster has answered
local function reach(session)
  check(session:metadata {})
  return session:admin()
end

---@param session kafmoon.console.Session
---@param internal? boolean
---@return table[]
function views.topics(session, internal)
  -- One request, and none of the admin client to load: scripts call this one in loops.
  local how, topics = { timeout = session.timeout, fail_fast = true }, {}
  local response = check(session:client():request("Metadata", { topics = null }, how))
  for _, topic in ipairs(response.topics) do
    if internal or not topic.is_internal then
      topics[#topics + 1] = {
        name = topic.name,
        internal = topic.is_internal,
        partition_count = #topic.partitions,
        replication_factor = topic.partitions[1] and #topic.partitions[1].replica_nodes,
      }
    end
  end
  table.sort(topics, function(a, b)
    return a.name < b.name
  end)
  return with_columns(topics, { "name", "partition_count", "replication_factor" })
end

---@param session kafmoon.console.Session
---@param name string
---@return table[]
function views.partitions(session, name)
  local admin = reach(session)
  local partitions = check(admin:describe_topic(name)).partitions
  -- A partition that is offline has no offsets, and is what the user most needs to see.
  local online = {}
  for _, row in ipairs(partitions) do
    if row.leader >= 0 then online[#online + 1] = { topic = name, partition = row.partition } end
  end
  for field, at in pairs { start_offset = "earliest", end_offset = "latest" } do
    for _, found in ipairs(check(admin:list_offsets(online, { at = at }))) do
      partitions[found.partition + 1][field] = found.offset
    end
  end
  local columns = { "partition", "leader", "replicas", "isr", "start_offset", "end_offset" }
  return with_columns(partitions, columns)
end

---@param session kafmoon.console.Session
---@return table[]
function views.groups(session)
  local groups = session.cluster and {} or check(reach(session):list_groups()) -- the mock has none
  return with_columns(groups, { "group_id", "state", "type", "protocol_type" })
end

---@param session kafmoon.console.Session
---@param group string
---@return table[]
function views.lag(session, group)
  local rows = check(reach(session):group_lag(group))
  if not rows[1] then check(session:admin():describe_group(group)) end -- is it a typing error?
  local columns = { "topic", "partition", "offset", "end_offset", "lag", "client_id", "host" }
  return with_columns(rows, columns)
end

---@param client kafmoon.Client
---@param node integer
---@param timeout number
---@return { latency_ms: number?, error: string? }
local function ping(client, node, timeout)
  local how = { node = node, timeout = timeout, fail_fast = true, retry = false }
  local _, err = client:request("ApiVersions", {}, how) -- connects
  local started = runtime.now()
  err = err or select(2, client:request("ApiVersions", {}, how))
  if err then return { error = err.message:match ":%d+: (.*)" or err.message } end
  return { latency_ms = math.ceil((runtime.now() - started) * 1e5) / 100 }
end

---@param session kafmoon.console.Session
---@return table[]
function views.nodes(session)
  local client, pings = session:client(), {}
  local known = check(client:nodes())
  local _, err = session:metadata {}
  -- With the cluster down, the brokers that were known are still worth showing.
  if err and not (known[1] and known[1].id >= 0) then check(nil, err) end
  for _, node in ipairs(check(client:nodes())) do
    pings[node.id] = runtime.spawn(ping, client, node.id, session.timeout)
  end
  for id, task in pairs(pings) do
    pings[id] = task:wait()
  end
  local rows = {}
  local columns = { "id", "host", "port", "state", "in_flight", "latency_ms" }
  for i, node in ipairs(check(client:nodes())) do
    rows[i] = pings[node.id] or {}
    for _, name in ipairs { "id", "host", "port", "rack", "state", "in_flight" } do
      rows[i][name] = node[name]
    end
  end
  for _, name in ipairs { "rack", "error" } do
    for _, row in ipairs(rows) do
      if row[name] and columns[#columns] ~= name then columns[#columns + 1] = name end
    end
  end
  return with_columns(rows, columns)
end

---@param timestamp_ms number|ffi.cdata*
---@return string?
local function local_time(timestamp_ms)
  local ms = tonumber(timestamp_ms)
  local date = ms >= 0 and os.date("%Y-%m-%d %H:%M:%S", math.floor(ms / 1000))
  return date and date --[[@as string]] or nil
end

---@param session kafmoon.console.Session
---@param topic string
---@param count integer
---@return table[] records oldest first
function views.tail(session, topic, count)
  local newest = require "kafmoon.console.newest"
  reach(session)
  local starts = newest.starts(session, newest.ranges(session, topic), count)
  local rows, times, latest = {}, {}, {}
  local columns = { "partition", "offset", "time", "key", "value" }
  newest.read(session, starts, function(record)
    local row = record:to_table()
    -- Whatever their timestamps say, a partition's records keep their order.
    latest[row.partition] = math.max(tonumber(row.timestamp_ms) or 0, latest[row.partition] or -1)
    rows[#rows + 1], times[row] = row, latest[row.partition]
    if row.headers[1] then columns[6] = "headers" end
  end)
  table.sort(rows, function(a, b)
    if times[a] ~= times[b] then return times[a] < times[b] end
    if a.partition ~= b.partition then return a.partition < b.partition end
    return a.offset < b.offset
  end)
  rows = table.move(rows, math.max(1, #rows - count + 1), #rows, 1, {})
  -- Not a field, so that the rows stay fit for send_batch.
  local with_time = {
    __index = function(row, name)
      return name == "time" and local_time(row.timestamp_ms) or nil
    end,
  }
  for _, row in ipairs(rows) do
    setmetatable(row, with_time)
  end
  return with_columns(rows, columns)
end

return views
