-- Uuids as Kafka prints them: 22 characters of base64url.
local bit = require "bit"
local ffi = require "ffi"

local uuid = {}

local ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
local MAX_REMEMBERED = 20000

uuid.ZERO = ("A"):rep(22)

local CHARACTERS, DIGITS = {}, {}
for digit = 0, 63 do
  CHARACTERS[digit], DIGITS[ALPHABET:byte(digit + 1)] = ALPHABET:byte(digit + 1), digit
end

local band, rshift = bit.band, bit.rshift
local scratch = ffi.new("uint8_t[24]")

---The same few topic ids are in every request, so conversions are remembered.
---@param convert fun(value: string): string
---@return table<string, string>
local function remembered(convert)
  local count = 0
  return setmetatable({}, {
    __index = function(known, value)
      count = count % MAX_REMEMBERED + 1
      if count == 1 then require "table.clear"(known) end
      known[value] = convert(value)
      return known[value]
    end,
  })
end

---The text of each 16 bytes.
uuid.texts = remembered(function(bytes)
  for group = 0, 5 do
    local a, b, c = bytes:byte(3 * group + 1, 3 * group + 3)
    local bits, at = a * 65536 + (b or 0) * 256 + (c or 0), 4 * group
    scratch[at], scratch[at + 1] =
      CHARACTERS[rshift(bits, 18)], CHARACTERS[band(rshift(bits, 12), 63)]
    scratch[at + 2], scratch[at + 3] =
      CHARACTERS[band(rshift(bits, 6), 63)], CHARACTERS[band(bits, 63)]
  end
  return ffi.string(scratch, 22)
end)

---The 16 bytes of each text.
uuid.bytes = remembered(function(text)
  for group = 0, 5 do
    local a, b, c, d = text:byte(4 * group + 1, 4 * group + 4)
    local bits = ((DIGITS[a] * 64 + DIGITS[b]) * 64 + (DIGITS[c] or 0)) * 64 + (DIGITS[d] or 0)
    local at = 3 * group
    scratch[at], scratch[at + 1], scratch[at + 2] =
      rshift(bits, 16), band(rshift(bits, 8), 255), band(bits, 255)
  end
  return ffi.string(scratch, 16)
end)

---@param value any
---@return boolean
function uuid.is_valid(value)
  return type(value) == "string" and #value == 22 and value:find("^[%w_-]*[AQgw]$") ~= nil
end

return uuid
