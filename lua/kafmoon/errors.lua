-- The error object, and every kind of error: Kafka's and our own.
local text = require "kafmoon.text"

---@class kafmoon.ErrorKind
---@field name string
---@field code integer Kafka's; local errors count down from -100
---@field retriable boolean
---@field description? string for local errors

---@class kafmoon.Error
---@field name string
---@field code integer
---@field message string
---@field retriable boolean trying again may succeed
---@field abortable boolean the transaction must be aborted
---@field fatal boolean trying again cannot help until something is put right
---@field maybe_applied boolean the broker may have carried it out
---@field cause? kafmoon.Error
---@field node? integer
---@field topic? string
---@field partition? integer
---@field offset? number
---@field [string] any
local Error = {}

function Error:__tostring()
  return self.name .. ": " .. self.message
end

function Error.__concat(left, right)
  return tostring(left) .. tostring(right)
end

-- Codes follow the order, so a new one goes last.
local LOCAL_KINDS = {
  { "TIMED_OUT", true, "A deadline passed. The message says at which stage." },
  { "DISCONNECTED", true, "A connection could not be made, or was lost." },
  { "PROTOCOL_ERROR", true, "A reply broke the protocol, so its connection was closed." },
  { "BUFFER_FULL", true, "`buffer_memory` or `max_queued_requests` is used up." },
  { "UNKNOWN_NODE", true, "The cluster has no broker with that id." },
  { "CLOSED", false, "The client, producer or consumer has been closed." },
  { "CANCELLED", false, "The task or request was cancelled." },
  { "WAIT_TIMED_OUT", true, "The wait ended, but the work that it waited for goes on." },
  { "CANNOT_WAIT", false, "A call that waits was made where waiting is impossible." },
  { "DEADLOCK", false, "Nothing that is running could ever end the wait." },
  { "TLS_FAILED", false, "The TLS handshake failed, or a certificate or key is unusable." },
  { "SECURITY_MISMATCH", false, "`security_protocol` is not what the broker's port speaks." },
  { "INVALID_CONFIGURATION", false, "A configuration file cannot be read or honoured." },
  { "CALLBACK_FAILED", false, "A function of yours raised, or returned something unusable." },
  { "SYSTEM_ERROR", false, "The operating system refused, as when memory or descriptors run out." },
  { "CORRUPT_BATCH", false, "A record batch is damaged or malformed." },
  { "BATCH_TOO_LARGE", false, "A record batch expands past the limit." },
  { "UNSUPPORTED_FORMAT", false, "The records are in message format 0 or 1, or an unknown codec." },
  { "NO_OFFSET", false, "A partition has no offset, and `auto_offset_reset` is `none`." },
  { "LOG_TRUNCATED", false, "The log was cut back to before the consumer's position." },
  { "PARTITIONS_LOST", false, "The consumer no longer owns the partitions." },
  { "INVALID_STATE", false, "The call does not fit what the object is doing now." },
  { "TRANSACTION_ABORTED", false, "The record's transaction was aborted." },
  { "OUTCOME_UNKNOWN", false, "The broker may or may not have carried it out." },
  { "INTERNAL_ERROR", false, "A fault in kafmoon itself. Please report it." },
}

local errors = {}

---Every kind of error, by code and by name.
---@type table<integer|string, kafmoon.ErrorKind>
errors.kinds = {}

---@param kind kafmoon.ErrorKind
local function define(kind)
  errors.kinds[kind.code], errors.kinds[kind.name] = kind, kind
end

for _, row in ipairs(require "kafmoon.protocol.generated.error_codes") do
  define { code = row[1], name = row[2], retriable = row[3] }
end
for i, row in ipairs(LOCAL_KINDS) do
  define { code = -99 - i, name = row[1], retriable = row[2], description = row[3] }
end

---@param kind integer|string a code or a name
---@param message string what failed, and where; the cause's message is added to it
---@param fields? table more fields, or other values for the flags
---@return kafmoon.Error
function errors.new(kind, message, fields)
  local known = errors.kinds[kind]
  if not known then
    assert(type(kind) == "number", kind)
    known = { code = kind, name = "ERROR_" .. kind, retriable = false } -- from a newer broker
  end
  local err = {
    name = known.name,
    code = known.code,
    message = text.printable(message),
    retriable = known.retriable,
    abortable = false,
    fatal = false,
    maybe_applied = false,
  }
  for name, value in pairs(fields or {}) do
    err[name] = value
  end
  if err.cause then err.message = ("%s (%s)"):format(err.message, tostring(err.cause)) end
  return setmetatable(err, Error)
end

---A copy with some fields changed, as one error may have reached several callers.
---@param err kafmoon.Error
---@param fields table
---@return kafmoon.Error
function errors.with(err, fields)
  local copy = {}
  for _, source in ipairs { err, fields } do
    for name, value in pairs(source) do
      copy[name] = value
    end
  end
  return setmetatable(copy, Error)
end

---@param value any
---@return boolean
function errors.is(value)
  return getmetatable(value) == Error
end

return errors
