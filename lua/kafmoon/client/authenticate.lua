-- The workflow of a connection that is AUTHENTICATING.
local errors = require "kafmoon.errors"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"

local UNSUPPORTED_MECHANISM, ILLEGAL_STATE, AUTHENTICATION_FAILED = 33, 34, 58
local MOST_ROUNDS = 20
-- Kafka refuses a re-authentication that starts within a second of the one before.
local LEAST_RENEWAL_INTERVAL = 1.01
local AMPLE_SPARE_TIME = 2

---@class kafmoon.Exchange
---@field connection kafmoon.Connection
---@field socket integer
---@field mechanism kafmoon.Mechanism
---@field failed? boolean
local Exchange = {}
Exchange.__index = Exchange

---@return boolean
function Exchange:is_current()
  local connection = self.connection
  return not self.failed and connection.pointer ~= false and connection.sockets == self.socket
end

---@param kind string|integer
---@param reason string
---@param can_heal? boolean
function Exchange:fail(kind, reason, can_heal)
  local connection = self.connection
  if not self:is_current() then return end
  self.failed = true
  local message = ("cannot authenticate to %s: %s"):format(connection:describe(), reason)
  local fields = { node = connection.node, fatal = not can_heal, retriable = can_heal or false }
  connection:fail(errors.new(kind, message, fields))
end

---A broker hangs up straight after a refusal, so `on_refusal` runs before that is dispatched.
---@param api string
---@param body table
---@param on_refusal fun(self: kafmoon.Exchange, response: table)
---@return table? response nil if the connection has failed
function Exchange:request(api, body, on_refusal)
  if not self:is_current() then return nil end
  -- The connection's setup timeout bounds it. SaslHandshake v0 means tokens without framing.
  local how = { connection = self.connection, deadline = math.huge }
  how.min_version = api == "SaslHandshake" and 1 or 0
  local ended, result = runtime.condition(), nil
  self.connection.core:submit(api, body, how, function(_, response, err)
    if err then self:fail(err.code, err.message, err.retriable) end
    if response and response.error_code ~= 0 then on_refusal(self, response) end
    result = response
    ended:notify()
  end)
  ended:wait()
  return self:is_current() and result or nil
end

---@param response table
function Exchange:on_probe_refused(response)
  if response.error_code ~= UNSUPPORTED_MECHANISM then return end
  self.connection.answered = false
  local protocol = "SASL_" .. self.connection.core.security.protocol
  local offered = table.concat(response.mechanisms, " or ")
  local reason = "the port requires SASL; set security_protocol to %s, and sasl_mechanism to %s"
  self:fail("SECURITY_MISMATCH", reason:format(protocol, offered))
end

---Finds out whether the port hung up because it wants SASL.
function Exchange:probe()
  if self:request("SaslHandshake", { mechanism = "" }, self.on_probe_refused) then
    self.connection:ready(math.huge)
  end
end

---@param response table
function Exchange:on_handshake_refused(response)
  local code, connection = response.error_code, self.connection
  if code == UNSUPPORTED_MECHANISM then
    local offered = table.concat(response.mechanisms, ", ")
    self:fail(
      code,
      ("it does not offer the mechanism %s, only %s"):format(self.mechanism.name, offered)
    )
  elseif code == ILLEGAL_STATE and not connection.established then
    local protocol = connection.core.security.protocol:sub(#"SASL_" + 1)
    self:fail(
      "SECURITY_MISMATCH",
      "the port does not use SASL; set security_protocol to " .. protocol
    )
  else
    self:fail(code, "it refused the SASL handshake", connection.established)
  end
end

---@return boolean accepted
function Exchange:handshake()
  local connection, body = self.connection, { mechanism = self.mechanism.name }
  if not self:request("SaslHandshake", body, self.on_handshake_refused) then return false end
  if connection.established then connection.renewed_at = runtime.now() end
  return true
end

---@param response table
function Exchange:on_credentials_refused(response)
  local mechanism = self.mechanism
  local has_other = mechanism.rejected
    and select(2, runtime.protect("a SASL mechanism", mechanism.rejected, mechanism)) == true
  local reason = response.error_message or "no reason given"
  self:fail(response.error_code, ("%s was refused: %s"):format(mechanism.name, reason), has_other)
end

---A request that is sent at its end must still reach the broker within the session.
---@param lifetime number
---@return number
local function usable_part(lifetime)
  local spare = lifetime * (0.2 + 0.1 * native.km_random())
  return lifetime - math.max(spare, math.min(lifetime / 2, AMPLE_SPARE_TIME))
end

---@param step kafmoon.SaslStep
function Exchange:converse(step)
  local challenge, renew_at = nil, math.huge
  for _ = 1, MOST_ROUNDS do
    local ok, message, problem = runtime.protect("a SASL mechanism", step, challenge)
    if not ok then return self:fail("CALLBACK_FAILED", message.message) end
    if not message and problem then return self:fail(AUTHENTICATION_FAILED, tostring(problem)) end
    if not message and challenge then return self.connection:ready(renew_at) end
    if type(message) ~= "string" then
      return self:fail("CALLBACK_FAILED", "the SASL mechanism gave no string to send")
    end
    local sent_at, body = runtime.now(), { auth_bytes = message }
    local response = self:request("SaslAuthenticate", body, self.on_credentials_refused)
    if not response then return end
    local lifetime = (tonumber(response.session_lifetime_ms) or 0) / 1000
    if lifetime > 0 then renew_at = sent_at + usable_part(lifetime) end
    challenge = response.auth_bytes
  end
  self:fail(AUTHENTICATION_FAILED, ("SASL had not ended after %d rounds"):format(MOST_ROUNDS))
end

---@param connection kafmoon.Connection
---@param socket integer
return function(connection, socket)
  local core, where = connection.core, connection.address
  local mechanism = core.security.mechanism
  local exchange =
    setmetatable({ connection = connection, socket = socket, mechanism = mechanism }, Exchange)
  if not mechanism then return exchange:probe() end

  if connection.renewed_at then
    runtime.sleep_until(connection.renewed_at + LEAST_RENEWAL_INTERVAL)
  end
  if not exchange:is_current() then return end
  local deadline = runtime.now() + core.options.socket_connection_setup_timeout_max_ms / 1000
  local broker = { host = where.host, port = where.port }
  local ok, step, problem = runtime.await_user(deadline, mechanism.start, mechanism, broker)
  if not ok or type(step) ~= "function" then
    local reason = ok and tostring(problem or "the SASL mechanism did not start") or step.message
    return exchange:fail("CALLBACK_FAILED", reason, true) -- a token service may come back
  end
  if exchange:handshake() then exchange:converse(step) end
end
