-- A client's TLS and SASL settings. Secrets live only in closures, so no printed object shows one.
local ffi = require "ffi"
local loop = require "kafmoon.runtime.loop"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local options = require "kafmoon.options"
local tables = require "kafmoon.tables"

---A way to authenticate. `start` may wait, and gives the function that takes each of the broker's
---messages, first nil, and returns the next one to send, or nothing once it is satisfied.
---Either may fail by returning nil and a reason.
---@class kafmoon.Mechanism
---@field name string
---@field start fun(self: any, broker: { host: string, port: integer }): kafmoon.SaslStep?, any
---@field rejected? fun(self: any): boolean? hears of a refusal; true if it has more to try

---@alias kafmoon.SaslStep fun(challenge: string?): string?, any

---@class kafmoon.Security
---@field protocol string
---@field mechanism? kafmoon.Mechanism
---@field new_tls fun(): ffi.cdata*?
---@field fingerprint fun(): string equal only for equal credentials

local security = {}

local TLS_TEXTS = {
  "ca_location",
  "ca_pem",
  "truststore_location",
  "truststore_password",
  "certificate_location",
  "certificate_pem",
  "key_location",
  "key_pem",
  "key_password",
  "keystore_location",
  "keystore_password",
}
local SECURE_SCHEMES = { SSL = true, SASL_SSL = true, SASL_PLAINTEXT = true }
local ALTERNATIVES = {
  { "ssl_ca_location", "ssl_ca_pem", "ssl_truststore_location" },
  { "ssl_certificate_location", "ssl_certificate_pem", "ssl_keystore_location" },
  { "ssl_key_location", "ssl_key_pem", "ssl_keystore_location" },
}

---Options that the protocol would ignore must never lead to a plaintext or anonymous connection.
---@param protocol string
---@param given table<string, any>
local function check_protocol(protocol, given)
  local has_tls, has_sasl = protocol:find("SSL"), protocol:find("SASL")
  for name in pairs(given) do
    local needed = (not has_tls and name:find("ssl_", 1, true) and "SSL or SASL_SSL")
      or (not has_sasl and name:find("^sasl_") and "SASL_SSL or SASL_PLAINTEXT")
    if needed then
      misuse.raise("option %q needs security_protocol %s, but that is %s", name, needed, protocol)
    end
  end
end

---An address such as SASL_SSL://host:9092 says what the user expects.
---@param protocol string
---@param servers string|string[]
local function check_schemes(protocol, servers)
  local list = type(servers) == "table" and table.concat(servers, ",") or tostring(servers)
  for scheme in list:upper():gmatch("%f[%w_]([%u_]+)://") do
    if SECURE_SCHEMES[scheme] and scheme ~= protocol then
      misuse.raise("bootstrap_servers says %s://, but security_protocol is %s", scheme, protocol)
    end
  end
end

---@param given table<string, any>
local function check_tls(given)
  for _, names in ipairs(ALTERNATIVES) do
    local chosen
    for _, name in ipairs(names) do
      if given[name] and chosen then misuse.raise("give %q or %q, not both", chosen, name) end
      chosen = given[name] and name or chosen
    end
  end
  local has_certificate = given.ssl_certificate_location or given.ssl_certificate_pem
  if (given.ssl_key_location or given.ssl_key_pem) and not has_certificate then
    misuse.raise('a client key needs "ssl_certificate_location" or "ssl_certificate_pem" too')
  end
  for name, value in pairs(given) do
    if name:find("^ssl_.*_location$") and value:find("-----BEGIN", 1, true) then
      misuse.raise("option %q takes a path, not PEM text", name)
    end
  end
end

---@param resolved table<string, any>
---@return fun(): ffi.cdata*
local function tls_maker(resolved)
  local verify = resolved.enable_ssl_certificate_verification
  local fields = {
    verify_chain = verify,
    verify_host = verify and resolved.ssl_endpoint_identification_algorithm ~= "none",
    require_tls13 = resolved.ssl_min_version == "TLSv1.3",
  }
  for _, name in ipairs(TLS_TEXTS) do
    fields[name] = resolved["ssl_" .. name]
  end
  return function()
    return native.km_tls_new(loop.pointer, ffi.new("km_tls_config", fields))
  end
end

---@param given table<string, any>
---@param name string
---@return any
local function needed(given, name)
  local value = given[name]
  if value == nil or value == "" then
    misuse.raise("sasl_mechanism %s needs the option %q", given.sasl_mechanism, name)
  end
  if type(value) == "string" and value:find("%z") then
    misuse.raise("option %q may not hold a zero byte", name)
  end
  return value
end

---The user's object may hold secrets in its fields.
---@param own kafmoon.Mechanism
---@return kafmoon.Mechanism
local function enclose(own)
  misuse.check("the name of a SASL mechanism", own.name, "string")
  misuse.check("the start method of a SASL mechanism", own.start, "function")
  return {
    name = own.name,
    start = function(_, broker)
      return own:start(broker)
    end,
    rejected = function()
      return own.rejected and own:rejected()
    end,
  }
end

---@param given table<string, any>
---@return kafmoon.Mechanism
local function choose_mechanism(given)
  local chosen = given.sasl_mechanism
  if not chosen then
    local names = table.concat(options.by_name.sasl_mechanism.values, ", ")
    misuse.raise('SASL needs the option "sasl_mechanism": one of %s', names)
  elseif type(chosen) == "table" then
    return enclose(chosen)
  elseif chosen == "OAUTHBEARER" then
    return require("kafmoon.security.oauthbearer").new(needed(given, "sasl_oauthbearer_token"))
  end
  local username, password = needed(given, "sasl_username"), needed(given, "sasl_password")
  if chosen == "PLAIN" then return require("kafmoon.security.plain").new(username, password) end
  local scram = require "kafmoon.security.scram"
  return scram.new(chosen, username, password, given.sasl_scram_token_auth)
end

local function nothing() end

---@param resolved table<string, any>
---@param given table<string, any>
---@return kafmoon.Security
function security.new(resolved, given)
  local protocol, secrets = resolved.security_protocol, {}
  check_protocol(protocol, given)
  check_schemes(protocol, resolved.bootstrap_servers)
  local has_tls = protocol:find("SSL")
  if has_tls then check_tls(given) end
  for name, value in pairs(given) do
    if options.by_name[name].secret or name == "sasl_mechanism" then secrets[name] = value end
  end
  local mechanism = protocol:find("SASL") and choose_mechanism(given) or nil
  if mechanism then
    resolved.sasl_mechanism, given.sasl_mechanism = mechanism.name, mechanism.name
  end
  return {
    protocol = protocol,
    mechanism = mechanism,
    new_tls = has_tls and tls_maker(resolved) or nothing,
    fingerprint = function()
      local parts = {}
      for i, name in ipairs(tables.sorted_keys(secrets)) do
        parts[i] = name .. "=" .. require("kafmoon.options.fingerprint").of(secrets[name])
      end
      return table.concat(parts, " ")
    end,
  }
end

return security
