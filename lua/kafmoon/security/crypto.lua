-- The cryptography that SASL needs, from OpenSSL. A digest is named as in "SHA256".
local ffi = require "ffi"
local native = require "kafmoon.native"

local crypto = {}

local digest_bytes = ffi.new("char[?]", native.KM_MAX_DIGEST_BYTES)

---@param length integer
---@return string
local function take_digest(length)
  assert(length > 0, "OpenSSL could not compute a digest")
  return ffi.string(digest_bytes, length)
end

---@param digest string
---@param data string
---@return string
function crypto.hash(digest, data)
  return take_digest(native.km_digest(digest, data, #data, digest_bytes))
end

---@param digest string
---@param key string
---@param data string
---@return string
function crypto.hmac(digest, key, data)
  return take_digest(native.km_hmac(digest, key, #key, data, #data, digest_bytes))
end

---@param digest string
---@param password string
---@param salt string
---@param iterations integer
---@return string
function crypto.pbkdf2(digest, password, salt, iterations)
  return take_digest(
    native.km_pbkdf2(digest, password, #password, salt, #salt, iterations, digest_bytes)
  )
end

---@param length integer
---@return string
function crypto.random(length)
  local bytes = ffi.new("char[?]", length)
  assert(native.km_secure_random(bytes, length) > 0, "OpenSSL has no random bytes")
  return ffi.string(bytes, length)
end

---Takes the same time wherever they differ.
---@param a string
---@param b string
---@return boolean
function crypto.equal(a, b)
  return #a == #b and native.km_secrets_equal(a, b, #a) ~= 0
end

---@param bytes string
---@return string
function crypto.base64(bytes)
  local text = ffi.new("char[?]", math.ceil(#bytes / 3) * 4 + 1)
  return ffi.string(text, native.km_base64_encode(bytes, #bytes, text))
end

---@param text string
---@return string? bytes nil unless it is base64
function crypto.unbase64(text)
  local padding = #text % 4 == 0 and text:match("^[A-Za-z0-9+/]*(=?=?)$")
  if not padding then return nil end
  local bytes = ffi.new("char[?]", #text + 1)
  local length = native.km_base64_decode(text, #text, bytes)
  return length >= #padding and ffi.string(bytes, length - #padding) or nil
end

return crypto
