-- Writes JSON that loses nothing: 64-bit numbers keep their digits, and empty lists stay lists.
local buffer = require "string.buffer"
local crypto = require "kafmoon.security.crypto"
local native = require "kafmoon.native"
local null = require "kafmoon.null"
local tables = require "kafmoon.tables"
local text = require "kafmoon.text"

local json = {}

---@param out string.buffer
---@param bytes string|ffi.cdata*
---@param length integer
---@return boolean written false, with nothing written, if the bytes are not UTF-8
local function put_text(out, bytes, length)
  local written = tonumber(native.km_json_string(bytes, length, (out:reserve(6 * length + 2))))
  if written < 0 then return false end
  out:commit(written --[[@as integer]])
  return true
end

---@param out string.buffer
---@param bytes string|ffi.cdata*
---@param length integer
local function put_base64(out, bytes, length)
  out:put '"'
  out:commit(native.km_base64_encode(bytes, length, (out:reserve(2 * length + 5))))
  out:put '"'
end

local scratch = buffer.new()

---Writes `"name":"text"`, or `"name_base64":"..."` if the bytes are not UTF-8.
---@param out string.buffer
---@param name string needs no escaping
---@param bytes string|ffi.cdata*|nil nil for null
---@param length integer
function json.put_bytes(out, name, bytes, length)
  if not bytes then
    out:put('"', name, '":null')
  elseif put_text(scratch:reset(), bytes, length) then
    out:put('"', name, '":'):putcdata(scratch:ref())
  else
    out:put('"', name, '_base64":')
    put_base64(out, bytes, length)
  end
end

---@param bytes string
---@return string
function json.base64(bytes)
  put_base64(scratch:reset(), bytes, #bytes)
  return scratch:tostring():sub(2, -2)
end

---@param encoded any
---@return string? bytes nil unless it is padded base64
function json.unbase64(encoded)
  return type(encoded) == "string" and crypto.unbase64(encoded) or nil
end

---@param number number|ffi.cdata*
---@return string
function json.number(number)
  if type(number) == "cdata" then return (tostring(number):gsub("U?LL$", "")) end
  ---@cast number number
  if number % 1 == 0 and math.abs(number) <= 2 ^ 53 then return ("%d"):format(number) end
  if number - number ~= 0 then return "null" end -- infinite, or not a number
  local short = ("%.15g"):format(number)
  return tonumber(short) == number and short or ("%.17g"):format(number)
end

local put

---@param out string.buffer
---@param object table
local function put_object(out, object)
  out:put "{"
  for i, name in ipairs(tables.sorted_keys(object)) do
    if i > 1 then out:put "," end
    put(out, name)
    out:put ":"
    put(out, object[name])
  end
  out:put "}"
end

---@param out string.buffer
---@param value any
function put(out, value)
  local kind = type(value)
  if kind == "number" or kind == "cdata" then
    out:put(json.number(value))
  elseif kind == "string" then
    if not put_text(out, value, #value) then put(out, text.printable(value)) end
  elseif kind == "boolean" or value == null then
    out:put(tostring(value))
  elseif value[1] == nil and next(value) then
    put_object(out, value)
  else
    out:put "["
    for i, item in ipairs(value) do
      if i > 1 then out:put "," end
      put(out, item)
    end
    out:put "]"
  end
end

---One line, with names in order. An empty table is a list.
---@param value any
---@return string
function json.encode(value)
  local out = buffer.new()
  put(out, value)
  return out:tostring()
end

return json
