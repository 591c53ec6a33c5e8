-- A producer's options, with those of its client that it needs, checked against each other.
local misuse = require "kafmoon.misuse"
local options = require "kafmoon.options"
local recent = require "kafmoon.options.recent"

local FROM_CLIENT = {
  "request_timeout_ms",
  "default_api_timeout_ms",
  "exit_timeout_ms",
}

-- What a broker remembers of each producer and partition.
local REMEMBERED_BATCHES = 5

---@param resolved table<string, any>
---@param in_flight integer
local function settle_idempotence(resolved, in_flight)
  local wanted = resolved.enable_idempotence
  if resolved.transactional_id then
    if resolved.transactional_id == "" then misuse.raise("transactional_id cannot be empty") end
    if wanted == false then misuse.raise("transactional_id needs enable_idempotence") end
    wanted = true
  end
  if wanted and resolved.acks ~= -1 then
    local needs = resolved.transactional_id and "transactional_id" or "enable_idempotence"
    misuse.raise('%s needs acks = "all", not %d', needs, resolved.acks)
  end
  resolved.enable_idempotence = wanted ~= false and resolved.acks == -1
  if resolved.enable_idempotence and in_flight > REMEMBERED_BATCHES then
    misuse.raise(
      "idempotence allows a max_in_flight_requests_per_connection of at most %d, not %d; "
        .. "lower it, or set enable_idempotence = false",
      REMEMBERED_BATCHES,
      in_flight
    )
  end
end

---@param given table?
---@param client kafmoon.ClientSettings
---@return table<string, any>
local function configure(given, client)
  local resolved = options.resolve("producer", given, client.given)
  for _, name in ipairs(FROM_CLIENT) do
    resolved[name] = client.options[name]
  end
  if resolved.acks == "all" then resolved.acks = -1 end
  settle_idempotence(resolved, client.options.max_in_flight_requests_per_connection)
  if resolved.linger_ms >= resolved.delivery_timeout_ms then
    misuse.raise("delivery_timeout_ms must be longer than linger_ms (%s)", resolved.linger_ms)
  end
  return resolved
end

return recent(configure)
