-- Uuids as Kafka prints them: 22 characters of base64url.
local uuid = {}

local ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
local MAX_REMEMBERED = 20000

uuid.ZERO = ("A"):rep(22)

---@param values integer[]
---@param from integer bits in each value
---@param to integer bits in each result
---@return integer[]
local function regroup(values, from, to)
  local results, pending, bits = {}, 0, 0
  for _, value in ipairs(values) do
    pending, bits = pending * 2 ^ from + value, bits + from
    while bits >= to do
      bits = bits - to
      results[#results + 1], pending = math.floor(pending / 2 ^ bits), pending % 2 ^ bits
    end
  end
  return results
end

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
  local digits = regroup({ (bytes .. "\0"):byte(1, -1) }, 8, 6)
  for i, digit in ipairs(digits) do
    digits[i] = ALPHABET:byte(digit + 1)
  end
  return string.char(unpack(digits))
end)

---The 16 bytes of each text.
uuid.bytes = remembered(function(text)
  local digits = {}
  for i = 1, 22 do
    digits[i] = ALPHABET:find(text:sub(i, i), 1, true) - 1
  end
  return string.char(unpack(regroup(digits, 6, 8)))
end)

---@param value any
---@return boolean
function uuid.is_valid(value)
  return type(value) == "string" and #value == 22 and value:find("^[%w_-]*[AQgw]$") ~= nil
end

return uuid
