-- The mock's answer to Fetch. It waits for records as a broker does, and grants no sessions.
local codes = require "kafmoon.mock.codes"
local faults = require "kafmoon.mock.faults"
local null = require "kafmoon.null"
local runtime = require "kafmoon.runtime"

local handlers = {}

local SESSION_ERRORS = {
  [codes.FETCH_SESSION_ID_NOT_FOUND] = true,
  [codes.INVALID_FETCH_SESSION_EPOCH] = true,
  [codes.FETCH_SESSION_TOPIC_ID_ERROR] = true,
}

---@param context kafmoon.mock.Context
---@param query kafmoon.mock.PartitionQuery
---@param wanted table
---@param size integer bytes in the response so far
---@return table
local function read_partition(context, query, wanted, size)
  local partition, code = context.cluster.topics:serve(query)
  if not partition then return { error_code = code } end
  local log, offset = partition.log, wanted.fetch_offset
  if offset < log.start_offset or offset > log.end_offset then
    return { error_code = codes.OFFSET_OUT_OF_RANGE }
  end
  local limit = math.max(0, math.min(wanted.partition_max_bytes, context.request.max_bytes - size))
  return {
    error_code = 0,
    high_watermark = log.end_offset,
    last_stable_offset = log.end_offset,
    log_start_offset = log.start_offset,
    aborted_transactions = context.request.isolation_level == 1 and {} or null,
    records = log:read(offset, limit, size == 0),
  }
end

---@param context kafmoon.mock.Context
---@param request table
---@return table response
---@return boolean complete it need not wait for more
local function read(context, request)
  local response, size, failed = { error_code = 0, responses = {} }, 0, false
  for i, topic in ipairs(request.topics) do
    local results = {}
    for j, wanted in ipairs(topic.partitions) do
      local query = {
        node = context.node,
        name = topic.topic,
        id = topic.topic_id,
        index = wanted.partition,
        leader_epoch = wanted.current_leader_epoch,
        any_replica = context.version >= 11,
      }
      local result = faults.guard(
        context,
        topic.topic,
        query.index,
        read_partition,
        context,
        query,
        wanted,
        size
      )
      result.partition_index, result.records = query.index, result.records or ""
      result.high_watermark = result.high_watermark or -1
      if context.version >= 16 then context.cluster.topics:add_hint(query, result, response) end
      results[j], size, failed = result, size + #result.records, failed or result.error_code ~= 0
    end
    response.responses[i] = { topic = topic.topic, topic_id = topic.topic_id, partitions = results }
  end
  return response, failed or size >= request.min_bytes or #request.topics == 0
end

---@param context kafmoon.mock.Context
---@param request table
---@return table
function handlers.Fetch(context, request)
  local code = faults.of_whole(context, SESSION_ERRORS)
  if code == 0 and request.session_epoch > 0 then code = codes.FETCH_SESSION_ID_NOT_FOUND end
  if code ~= 0 then return { error_code = code, responses = {} } end
  local deadline = runtime.now() + request.max_wait_ms / 1000
  while true do
    local response, complete = read(context, request)
    if complete or not context.socket.open or not context.cluster.changed:wait(deadline) then
      return response
    end
  end
end

return handlers
