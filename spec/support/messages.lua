-- Seeded random message bodies, and a walk over every message of the protocol.
local buffer = require "string.buffer"
local ffi = require "ffi"
local null = require "kafmoon.null"
local protocol = require "kafmoon.protocol"
local schema = require "kafmoon.protocol.schema"
local uuid = require "kafmoon.protocol.uuid"

local messages = {}

---A function like math.random(low, high), with a sequence of its own.
function messages.random(seed)
  local state = seed * 7919 % 2147483646 + 1
  return function(low, high)
    state = state * 48271 % 2147483647
    return low + state % (high - low + 1)
  end
end

local function pick(random, choices)
  return choices[random(1, #choices)]
end

local function random_bytes(random, size)
  local bytes = {}
  for i = 1, size do
    bytes[i] = string.char(random(0, 255))
  end
  return table.concat(bytes)
end

local function random_size(random)
  return random(1, 16) > 1 and random(0, 6) or pick(random, { 126, 127, 128, 600 })
end

local function integer(low, high)
  return function(random)
    local any = low + (random(0, 65535) * 65536 + random(0, 65535)) % (high - low + 1)
    return pick(random, { low, high, 0, math.max(low, -1), any, any, any, any })
  end
end

local int32 = integer(-2 ^ 31, 2 ^ 31 - 1)

local SCALARS = {
  int8 = integer(-128, 127),
  int16 = integer(-32768, 32767),
  uint16 = integer(0, 65535),
  int32 = int32,
  int64 = function(random)
    local wide = ffi.new("int64_t", int32(random)) * 2 ^ 32 + int32(random) % 2 ^ 32
    return pick(random, { wide, int32(random), int32(random) * 4099, 2 ^ 53 - 1, -2 ^ 53 })
  end,
  float64 = function(random)
    return int32(random) / 7
  end,
  bool = function(random)
    return random(0, 1) == 1
  end,
  uuid = function(random)
    return uuid.texts[random_bytes(random, 16)]
  end,
  string = function(random) -- Java holds strings as text, so they must be UTF-8
    local characters = {}
    for i = 1, random_size(random) do
      characters[i] = pick(random, { "a", "Z", "%", "\0", "\n", "é", "月" })
    end
    return table.concat(characters)
  end,
  bytes = function(random)
    return random_bytes(random, random_size(random))
  end,
}
SCALARS.records = SCALARS.bytes

local function random_element(field, version, random)
  if field.fields then return messages.body(field.fields, version, random) end
  return SCALARS[field.type](random)
end

local function random_value(field, version, random)
  if random(1, 8) == 1 then return nil end
  if schema.is_nullable(field, version) and random(1, 4) == 1 then return null end
  if not field.array then return random_element(field, version, random) end
  local list = {}
  for i = 1, not field.fields and random_size(random) or random(0, 2) do
    list[i] = random_element(field, version, random)
  end
  return list
end

---A body with only fields of that version. Some are left out, and some are null.
function messages.body(fields, version, random)
  local body = {}
  for _, field in ipairs(fields) do
    if schema.is_present(field, version) then
      body[field.name] = random_value(field, version, random)
    end
  end
  return body
end

local function message(api, part, version)
  return {
    api = api,
    part = part,
    version = version,
    fields = api[part],
    class = api.name .. (part == "request" and "RequestData" or "ResponseData"),
    name = ("%s %s v%d"):format(api.name, part, version),
    encode = function(body)
      local out = buffer.new()
      api["encode_" .. part](api, version, body, out)
      return out:tostring()
    end,
    decode = function(input, length)
      return api["decode_" .. part](api, version, input, length or #input, false, true)
    end,
  }
end

---Every version of every request and response.
function messages.all()
  local all = {}
  for _, name in ipairs(protocol.names) do
    local api = protocol.api(name)
    for version = api.min_version, api.max_unstable_version do
      all[#all + 1] = message(api, "request", version)
      all[#all + 1] = message(api, "response", version)
    end
  end
  return all
end

function messages.one(name, part, version)
  return message(protocol.api(name), part, version)
end

return messages
