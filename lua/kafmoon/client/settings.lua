-- A client's options, checked, with its secrets taken out.
local address = require "kafmoon.client.address"
local misuse = require "kafmoon.misuse"
local options = require "kafmoon.options"
local protocol = require "kafmoon.protocol"
local security = require "kafmoon.security"

---@class kafmoon.ClientSettings
---@field options table<string, any> of the client, with defaults
---@field given table<string, any> what the user set, of every scope
---@field bootstrap kafmoon.Address[]
---@field security kafmoon.Security

local settings = {}

local LONGEST_CLIENT_ID = 32767

---@param caps table
---@return table<string, integer>
local function check_caps(caps)
  local copy = {}
  for name, cap in pairs(caps) do
    if type(name) ~= "string" or not protocol.api(name) then
      misuse.unknown("API in max_api_versions", name, protocol.names)
    end
    misuse.check("max_api_versions." .. name, cap, "number")
    copy[name] = cap
  end
  return copy
end

-- Each maximum yields to a base that the user has raised above it.
local MAXIMUMS = {
  retry_backoff_ms = "retry_backoff_max_ms",
  socket_connection_setup_timeout_ms = "socket_connection_setup_timeout_max_ms",
}

---@param user_options table
---@return kafmoon.ClientSettings
function settings.new(user_options)
  misuse.check("client options", user_options, "table")
  local resolved, given = options.resolve("client", user_options)
  local bootstrap = address.parse_list(resolved.bootstrap_servers)
  if #resolved.client_id > LONGEST_CLIENT_ID or resolved.client_id:find("%z") then
    misuse.raise('option "client_id" must be text of at most %d bytes', LONGEST_CLIENT_ID)
  end
  resolved.max_api_versions = resolved.max_api_versions and check_caps(resolved.max_api_versions)
  resolved.reconnect_backoff_max_ms = given.reconnect_backoff_max_ms
    or given.reconnect_backoff_ms
    or resolved.reconnect_backoff_max_ms
  for base, maximum in pairs(MAXIMUMS) do
    resolved[maximum] = given[maximum] or math.max(resolved[maximum], resolved[base])
  end

  local secured = security.new(resolved, given)
  for name in pairs(given) do
    if options.by_name[name].secret then
      resolved[name], given[name] = nil, nil
    end
  end
  return { options = resolved, given = given, bootstrap = bootstrap, security = secured }
end

return settings
