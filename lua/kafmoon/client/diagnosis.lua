-- Turns the loss of a socket into an error that names the broker, the stage and the cause.
local errors = require "kafmoon.errors"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"

local diagnosis = {}

local KINDS = {
  [native.KM_FAILURE_TIMEOUT] = "TIMED_OUT",
  [native.KM_FAILURE_PROTOCOL] = "PROTOCOL_ERROR",
  [native.KM_FAILURE_TLS] = "TLS_FAILED",
  [native.KM_FAILURE_MISMATCH] = "SECURITY_MISMATCH",
}
local FATAL = { TLS_FAILED = true, SECURITY_MISMATCH = true }

local STAGES = {
  CONNECTING = "cannot connect to %s: %s",
  CHECKING_API_VERSIONS = "cannot get the API versions of %s: %s",
  AUTHENTICATING = "cannot authenticate to %s: %s",
  READY = "lost the connection to %s: %s",
}

-- A broker that is stopping hangs up on a hello too, but only once. A proxy whose broker is down
-- hangs up before the second, which the transport holds back for a moment.
local HANGUPS_OF_A_PLAINTEXT_PORT = 2
local SASL_HANDSHAKE_KEY = 17

---The error for a connection that this client closes though nothing is wrong with it.
---@param connection kafmoon.Connection
---@return kafmoon.Error
function diagnosis.deliberate(connection)
  local message = "this client closed its connection to " .. connection:describe()
  local fields = { node = connection.node, disconnected = true, deliberate = true }
  return errors.new("DISCONNECTED", message, fields)
end

---@param connection kafmoon.Connection still in the state that it is leaving
---@param event any
---@return kafmoon.Error
function diagnosis.explain(connection, event)
  local failure, known = event.failure, connection.local_error
  if known then return known end
  if failure == native.KM_FAILURE_LOCAL or failure == native.KM_FAILURE_IDLE then
    return diagnosis.deliberate(connection)
  end
  local kind, reason = KINDS[failure] or "DISCONNECTED", loop.text_of(event)
  connection.hangups = failure == native.KM_FAILURE_TLS_HANGUP and connection.hangups + 1 or 0
  if connection.hangups > 0 and not connection.core.capabilities.known then
    reason = reason .. "; if the port does not speak TLS, set security_protocol to PLAINTEXT or "
    reason = reason .. "SASL_PLAINTEXT"
    if connection.hangups >= HANGUPS_OF_A_PLAINTEXT_PORT then kind = "SECURITY_MISMATCH" end
  end
  local message = STAGES[connection.state]:format(connection:describe(), reason)
  local fields = { node = connection.node, disconnected = true, fatal = FATAL[kind] or false }
  return errors.new(kind, message, fields)
end

---A SASL port answers ApiVersions, and then hangs up on any other request without a word.
---@param connection kafmoon.Connection
---@param event any
---@return boolean
function diagnosis.may_want_sasl(connection, event)
  local core = connection.core
  return event.failure == native.KM_FAILURE_NETWORK
    and not (connection.answered or core.security.mechanism)
    and core.capabilities.versions[SASL_HANDSHAKE_KEY] ~= nil
end

---Whether a new socket goes through AUTHENTICATING. One to a port that wanted SASL is probed
---first, since becoming READY would reset its backoff.
---@param connection kafmoon.Connection
---@return boolean
function diagnosis.must_authenticate(connection)
  local core, err = connection.core, connection.error
  if core.security.mechanism or connection.held then return true end
  return err
    and err.name == "SECURITY_MISMATCH"
    and core.capabilities.versions[SASL_HANDSHAKE_KEY] ~= nil
end

return diagnosis
