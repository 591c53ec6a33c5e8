-- The keys of a properties file that are not about security. One that means nothing here is
-- passed over.
local options = require "kafmoon.options"

local tuning_keys = {}

local FOREVER = 2 ^ 31 - 1

-- librdkafka's names.
local ALIASES = {
  ["auto.commit.enable"] = "enable_auto_commit",
  ["compression.codec"] = "compression_type",
  ["fetch.message.max.bytes"] = "max_partition_fetch_bytes",
  ["fetch.wait.max.ms"] = "fetch_max_wait_ms",
  ["max.in.flight"] = "max_in_flight_requests_per_connection",
  ["message.max.bytes"] = "max_request_size",
  ["message.send.max.retries"] = "retries",
  ["message.timeout.ms"] = "delivery_timeout_ms",
  ["metadata.broker.list"] = "bootstrap_servers",
  ["partitioner.class"] = "partitioner",
  ["queue.buffering.max.ms"] = "linger_ms",
  ["request.required.acks"] = "acks",
  ["socket.receive.buffer.bytes"] = "receive_buffer_bytes",
  ["socket.send.buffer.bytes"] = "send_buffer_bytes",
}

-- By option, what the other clients call a value. A Java class goes by its short name.
local SYNONYMS = {
  auto_offset_reset = {
    smallest = "earliest",
    beginning = "earliest",
    largest = "latest",
    ["end"] = "latest",
    error = "none",
  },
  connections_max_idle_ms = { ["0"] = "-1" },
  delivery_timeout_ms = { ["0"] = tostring(FOREVER) },
  partition_assignment_strategy = {
    rangeassignor = "range",
    roundrobinassignor = "roundrobin",
    stickyassignor = "sticky",
    cooperativestickyassignor = "cooperative-sticky",
  },
  partitioner = {
    consistent = "crc32",
    consistent_random = "crc32",
    murmur2_random = "murmur2",
    defaultpartitioner = "murmur2",
    -- These promise nothing about where a key goes.
    random = "murmur2",
    roundrobinpartitioner = "murmur2",
    uniformstickypartitioner = "murmur2",
  },
  receive_buffer_bytes = { ["0"] = "-1" },
  reconnect_backoff_ms = { ["0"] = "1" },
  reconnect_backoff_max_ms = { ["0"] = "1" },
  send_buffer_bytes = { ["0"] = "-1" },
}

---@param name string of the option
---@param value string
---@return string
local function in_our_words(name, value)
  -- Java's times are longs, and Long.MAX_VALUE is a common way to say "never".
  if name:find("_ms$") and (tonumber(value) or 0) > FOREVER then return tostring(FOREVER) end
  if not SYNONYMS[name] then return value end
  local words = {}
  for word in value:lower():gmatch("[^,%s]+") do
    local short = word:gsub("^org%.apache%.kafka%.[%a.]*%.", "")
    words[#words + 1] = SYNONYMS[name][short] or short
  end
  return table.concat(words, ",")
end

---@type kafmoon.KeyRule
function tuning_keys.apply(draft, entry)
  local key, value = entry.key, entry.value
  local name = ALIASES[key] or key:gsub("%.", "_")
  if key == "compression.level" and value ~= "-1" then
    local codec =
      draft:word(draft.by_key["compression.type"] and "compression.type" or "compression.codec")
    name = ("compression_%s_level"):format(codec)
  elseif key == "queue.buffering.max.kbytes" then
    name, value =
      "buffer_memory", tonumber(value) and ("%.0f"):format(tonumber(value) * 1024) or value
  end
  if value == "" or not options.by_name[name] then return nil end
  return draft:set(entry, name, in_our_words(name, value))
end

return tuning_keys
