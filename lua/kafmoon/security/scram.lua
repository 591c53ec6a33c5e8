-- SASL SCRAM (RFC 5802), in which the broker proves that it knows the password too.
local crypto = require "kafmoon.security.crypto"

local scram = {}

local DIGESTS = { ["SCRAM-SHA-256"] = "SHA256", ["SCRAM-SHA-512"] = "SHA512" }
local ESCAPES = { ["="] = "=3D", [","] = "=2C" }
-- Kafka stores at most 16,384; far more would let a broker block the thread.
local FEWEST_ITERATIONS, MOST_ITERATIONS = 4096, 100000
local NONCE_BYTES = 24
local NO_CHANNEL_BINDING = "n,,"

---@param a string
---@param b string
---@return string
local function exclusive_or(a, b)
  return (
    a:gsub("()(.)", function(i, byte)
      return string.char(bit.bxor(byte:byte(), b:byte(i)))
    end)
  )
end

---@param message string the broker's first
---@param own_nonce string
---@return { nonce: string, salt: string, iterations: integer }?
---@return string? problem
local function read_challenge(message, own_nonce)
  local nonce, salt, count = (message .. ","):match("^r=([^,]+),s=([^,]+),i=(%d+),")
  salt = salt and crypto.unbase64(salt)
  if not salt then return nil, "the broker's SCRAM challenge is malformed" end
  if #nonce <= #own_nonce or nonce:sub(1, #own_nonce) ~= own_nonce then
    return nil, "the broker's SCRAM nonce does not extend ours"
  end
  local iterations = tonumber(count)
  if iterations < FEWEST_ITERATIONS or iterations > MOST_ITERATIONS then
    local problem = "the broker asks for %.0f SCRAM iterations, not from %d to %d"
    return nil, problem:format(iterations, FEWEST_ITERATIONS, MOST_ITERATIONS)
  end
  return { nonce = nonce, salt = salt, iterations = iterations }
end

---@param name string
---@param username string
---@param password string
---@param is_token? boolean
---@return kafmoon.Mechanism
function scram.new(name, username, password, is_token)
  local digest = DIGESTS[name]
  local salted_for, salted

  ---Takes milliseconds, and every broker asks for the same.
  ---@param challenge { salt: string, iterations: integer }
  ---@return string
  local function salted_password(challenge)
    local key = challenge.iterations .. " " .. challenge.salt
    if salted_for ~= key then
      salted, salted_for =
        crypto.pbkdf2(digest, password, challenge.salt, challenge.iterations), key
    end
    return salted
  end

  ---@return kafmoon.SaslStep
  local function start()
    local nonce = crypto.base64(crypto.random(NONCE_BYTES))
    local extension = is_token and ",tokenauth=true" or ""
    local first = ("n=%s,r=%s%s"):format(username:gsub("[=,]", ESCAPES), nonce, extension)
    local expected_signature
    return function(message)
      if not message then return NO_CHANNEL_BINDING .. first end
      if expected_signature then
        local signature = crypto.unbase64(message:match("^v=([^,]*)") or "") or ""
        if crypto.equal(signature, expected_signature) then return nil end
        return nil, "the broker's SCRAM signature is wrong, so it does not know the password"
      end
      local challenge, problem = read_challenge(message, nonce)
      if not challenge then return nil, problem end
      local final = ("c=%s,r=%s"):format(crypto.base64(NO_CHANNEL_BINDING), challenge.nonce)
      local transcript, secret =
        table.concat({ first, message, final }, ","), salted_password(challenge)
      local client_key = crypto.hmac(digest, secret, "Client Key")
      local signature = crypto.hmac(digest, crypto.hash(digest, client_key), transcript)
      expected_signature =
        crypto.hmac(digest, crypto.hmac(digest, secret, "Server Key"), transcript)
      return final .. ",p=" .. crypto.base64(exclusive_or(client_key, signature))
    end
  end

  return { name = name, start = start }
end

return scram
