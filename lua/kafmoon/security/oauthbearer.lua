-- SASL OAUTHBEARER (RFC 7628), with tokens from a function of the user's.
local runtime = require "kafmoon.runtime"
local tables = require "kafmoon.tables"

local oauthbearer = {}

local SEPARATOR = "\1"
local USABLE_SHARE = 0.75 -- of a token's life; after that a new one is fetched
local LOOKS_LIKE_A_DATE = 1e9 -- seconds: 31 years
local SHARED_FETCH_PATIENCE = 10

---@param token any
---@param extensions any
---@return string? message
---@return string? problem which never quotes the token
local function first_message(token, extensions)
  token = type(token) == "string" and token:match("^%s*([%w._~+/-]+=*)%s*$")
  if not token then return nil, "sasl_oauthbearer_token did not return a bearer token" end
  if type(extensions or {}) ~= "table" or (extensions and extensions[1]) then
    return nil,
      "sasl_oauthbearer_token returned extensions that are not a table of names and values"
  end
  local parts = { "n,,", "auth=Bearer " .. token }
  for _, name in ipairs(tables.sorted_keys(extensions or {})) do
    local value = tostring(extensions[name])
    if not tostring(name):find("^%a+$") or name == "auth" or not value:find("^[ -~]+$") then
      return nil, "sasl_oauthbearer_token returned an extension that SASL cannot carry"
    end
    parts[#parts + 1] = name .. "=" .. value
  end
  return table.concat(parts, SEPARATOR) .. SEPARATOR .. SEPARATOR
end

---@param get_token fun(): string?, any, table?
---@return kafmoon.Mechanism
function oauthbearer.new(get_token)
  local message, renew_at, expires_at, once_accepted = nil, 0, 0, false
  local fetched, fetching_until = runtime.condition(), 0

  ---@return string? message
  ---@return string? problem
  local function fetch()
    local began = runtime.now()
    fetching_until = began + SHARED_FETCH_PATIENCE
    local returned, token, lifetime, extensions = pcall(get_token)
    fetching_until = 0
    fetched:notify()
    if not (returned and token) then
      return nil, "sasl_oauthbearer_token failed: " .. tostring(returned and lifetime or token)
    end
    local fresh, problem = first_message(token, extensions)
    if not fresh then return nil, problem end
    lifetime = tonumber(lifetime) or 0
    if lifetime > LOOKS_LIKE_A_DATE and lifetime < math.huge then
      return nil,
        "sasl_oauthbearer_token returned a date, not the seconds for which the token is valid"
    end
    message, renew_at, expires_at = fresh, began + lifetime * USABLE_SHARE, began + lifetime
    once_accepted = false
    return fresh
  end

  ---@return kafmoon.SaslStep?
  ---@return string? problem
  local function start()
    if fetching_until > runtime.now() then fetched:wait(fetching_until) end
    local first, problem = message, nil
    if runtime.now() >= renew_at then
      first, problem = fetch()
    end
    first = first or runtime.now() < expires_at and message
    if not first then return nil, problem end
    return function(challenge)
      if not challenge then return first end
      -- A refusal comes as a challenge, and the broker gives its error once that is acknowledged.
      if challenge ~= "" then return SEPARATOR end
      once_accepted = true
    end
  end

  ---A token that worked before has been revoked or has expired early, so a new one may do.
  ---@return boolean
  local function rejected()
    renew_at, expires_at = 0, 0
    return once_accepted
  end

  return { name = "OAUTHBEARER", start = start, rejected = rejected }
end

return oauthbearer
