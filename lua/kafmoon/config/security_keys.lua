-- The TLS and SASL keys of a properties file. One that cannot be honoured is an error.
local jaas = require "kafmoon.config.jaas"
local misuse = require "kafmoon.misuse"
local options = require "kafmoon.options"

local security_keys = {}

---@alias kafmoon.KeyRule fun(draft: kafmoon.Draft, entry: kafmoon.Property): string?

local USE_A_FUNCTION = "remove it, use the mechanism OAUTHBEARER, and give the client a function "
  .. "that fetches the token as sasl_oauthbearer_token"
local CONVERT_JKS = "%s is a JKS store, which only Java reads. Convert it with: keytool "
  .. "-importkeystore -srckeystore OLD.jks -destkeystore NEW.p12 -deststoretype PKCS12, "
  .. "and set %s=PKCS12"
local JKS_MAGIC = { ["\254\237\254\237"] = true, ["\206\206\206\206"] = true }
local PEM_BLOCK = "%-%-%-%-%-BEGIN ([%u ]+)%-%-%-%-%-([^-]*)%-%-%-%-%-END"
local DER_SEQUENCE = 0x30

-- These tune a JVM, a broker, or a mechanism that is refused elsewhere if it is the one in use.
local PASSED_OVER = {
  "^sasl%.kerberos%.",
  "^sasl%.login%.refresh%.",
  "^sasl%.login%..*%.ms$",
  "^sasl%.enabled%.mechanisms$",
  "^sasl%.mechanism%..*%.protocol$",
  "^sasl%.oauthbearer%..*%.claim%.name$",
  "^security%.inter%.broker%.protocol$",
  "^security%.providers$",
  "^ssl%.ca%.certificate%.stores$",
  "^ssl%.client%.auth$",
  "^ssl%.%a+manager%.algorithm$",
  "^ssl%.protocol$",
  "^ssl%.providers?$",
  "^ssl%.secure%.random%.implementation$",
  "^ssl%.%a+store%.type$",
}

---@param name string of the option
---@return kafmoon.KeyRule
local function pem(name)
  return function(draft, entry)
    -- Continuation lines are joined without the line breaks that OpenSSL needs.
    local blocks = {}
    for label, body in entry.value:gmatch(PEM_BLOCK) do
      local lines = body:gsub("%s", ""):gsub(("."):rep(64), "%0\n"):gsub("\n$", "")
      blocks[#blocks + 1] = ("-----BEGIN %s-----\n%s\n-----END %s-----\n"):format(
        label,
        lines,
        label
      )
    end
    if entry.value:find("\nProc-Type:", 1, true) then return draft:set(entry, name) end
    if #blocks == 0 or #blocks ~= select(2, entry.value:gsub("%-BEGIN ", "")) then
      return entry.key
        .. " is not whole PEM text; end each of its lines but the last with a backslash"
    end
    return draft:set(entry, name, table.concat(blocks))
  end
end

---Java reads PKCS#12 under the type JKS too, so what the file holds counts for more than its name.
---@param path string
---@param kind string
---@return boolean
local function is_jks(path, kind)
  local file = io.open(path, "rb")
  local start = file and file:read(4) or ""
  if file then file:close() end
  local named = kind == "jks" or kind == "jceks" or (kind == "" and path:lower():find("%.jks$"))
  return JKS_MAGIC[start] or (named and start:byte() ~= DER_SEQUENCE) or false
end

---@param as_pkcs12 string the option
---@param as_pem string the option
---@return kafmoon.KeyRule
local function store(as_pkcs12, as_pem)
  return function(draft, entry)
    local type_key = entry.key:gsub("location$", "type")
    local kind = draft:word(type_key)
    if is_jks(entry.value, kind) then return CONVERT_JKS:format(entry.key, type_key) end
    if kind == "pem" then return draft:set(entry, as_pem) end
    if kind == "" or kind == "pkcs12" or kind == "jks" then return draft:set(entry, as_pkcs12) end
    return ("%s must be PKCS12 or PEM; export the store as one of those"):format(type_key)
  end
end

---@type kafmoon.KeyRule
local function mechanism(draft, entry)
  local name = entry.value:upper()
  if name == "AWS_MSK_IAM" then return "the mechanism AWS_MSK_IAM is Java's; " .. USE_A_FUNCTION end
  return draft:set(entry, "sasl_mechanism")
end

---@type kafmoon.KeyRule
local function login(draft, entry)
  local parsed, problem = jaas.parse(entry.value)
  if not parsed then return entry.key .. " " .. problem end
  local module, given = parsed.module, parsed.options
  if module == "OAuthBearerLoginModule" and not next(given) then return nil end
  if module == "OAuthBearerLoginModule" or module == "IAMLoginModule" then
    return entry.key .. " has Java fetch a token; " .. USE_A_FUNCTION
  elseif module == "Krb5LoginModule" then
    return entry.key
      .. " asks for Kerberos, which is not supported; use SCRAM or a client certificate"
  elseif module ~= "PlainLoginModule" and module ~= "ScramLoginModule" then
    return entry.key
      .. " names a login module other than PlainLoginModule and ScramLoginModule; "
      .. "remove it, and give the client a mechanism object as sasl_mechanism"
  elseif not (given.username and given.password) then
    return entry.key
      .. " lacks a username or a password; if it goes on in the next line, end "
      .. "this one with a backslash"
  end
  return draft:set(entry, "sasl_username", given.username)
    or draft:set(entry, "sasl_password", given.password)
    or given.tokenauth and draft:set(entry, "sasl_scram_token_auth", given.tokenauth)
end

---@type table<string, kafmoon.KeyRule>
local RULES = {
  ["sasl.jaas.config"] = login,
  ["sasl.mechanism"] = mechanism,
  ["sasl.mechanisms"] = mechanism,
  ["ssl.ca.pem"] = pem("ssl_ca_pem"),
  ["ssl.certificate.pem"] = pem("ssl_certificate_pem"),
  ["ssl.key.pem"] = pem("ssl_key_pem"),
  ["ssl.keystore.certificate.chain"] = pem("ssl_certificate_pem"),
  ["ssl.keystore.key"] = pem("ssl_key_pem"),
  ["ssl.keystore.location"] = store("ssl_keystore_location", "ssl_certificate_location"),
  ["ssl.truststore.certificates"] = pem("ssl_ca_pem"),
  ["ssl.truststore.location"] = store("ssl_truststore_location", "ssl_ca_location"),
  ["ssl.ca.location"] = function(draft, entry)
    -- librdkafka's word for the system's roots.
    if entry.value ~= "probe" then return draft:set(entry, "ssl_ca_location") end
  end,
  ["ssl.enabled.protocols"] = function(draft, entry)
    local list = draft:word(entry.key)
    if list:find("tlsv1.2", 1, true) then return nil end
    if list:find("tlsv1.3", 1, true) then return draft:set(entry, "ssl_min_version", "TLSv1.3") end
    return entry.key .. " must allow TLSv1.2 or TLSv1.3"
  end,
}

---@param key string
---@return boolean
function security_keys.covers(key)
  local area = key:match("^enable%.(%a+)%.") or key:match("^(%a+)%.")
  return area == "ssl" or area == "sasl" or area == "security"
end

---@type kafmoon.KeyRule
function security_keys.apply(draft, entry)
  local key, name = entry.key, entry.key:gsub("%.", "_")
  if entry.value == "" then
    -- Java's way to turn the check off. It is left in many a file whose protocol has no TLS.
    local unchecked = key == "ssl.endpoint.identification.algorithm"
      and not draft:word("security.protocol"):find("plaintext")
    return unchecked and draft:set(entry, name, "none") or nil
  end
  if RULES[key] then return RULES[key](draft, entry) end
  if options.by_name[name] then return draft:set(entry, name) end
  for _, pattern in ipairs(PASSED_OVER) do
    if key:find(pattern) then return nil end
  end
  if key:find("oauthbearer") or key:find("callback%.handler%.class$") then
    return ("%s cannot be honoured; %s"):format(key, USE_A_FUNCTION)
  end
  if key:find("^ssl%.%a+%.suites$") or key:find("%.list$") then
    return key .. " cannot be honoured; remove it to use OpenSSL's defaults"
  end
  -- With its "=" missing, a password would be part of the key.
  local shown = key:match("^[%w.]-password") or key:match("^[%w.]*"):gsub("%.%..*", ""):sub(1, 60)
  local suggestion = misuse.suggest(name, options.by_name):gsub("_", ".")
  return ("the security key %s cannot be honoured, so correct or remove it%s"):format(
    shown,
    suggestion
  )
end

return security_keys
