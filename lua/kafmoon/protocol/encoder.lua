-- Compiles the encoder for one version of one message.
--
-- Encoders mostly run in the interpreter, where calls cost the most and FFI calls cost more.
-- So all fields between two loops go out in one `putf`, whose %c writes a number's low byte.
local Source = require "kafmoon.protocol.source"
local bit = require "bit"
local buffer = require "string.buffer"
local ffi = require "ffi"
local null = require "kafmoon.null"
local schema = require "kafmoon.protocol.schema"
local uuid = require "kafmoon.protocol.uuid"

local encoder = {}

---@alias kafmoon.Encoder fun(body: table, out: string.buffer, splices: table?)

local MAX_ARGUMENTS = 48 -- a function has 250 slots for its variables and arguments

---Unsigned varints by value. Those of up to two bytes are kept.
local varints = setmetatable({}, {
  __index = function(kept, value)
    if value < 128 then
      kept[value] = string.char(value)
      return kept[value]
    end
    local bytes = string.char(value % 128 + 128) .. kept[math.floor(value / 128)]
    if value < 16384 then kept[value] = bytes end
    return bytes
  end,
})

---@class kafmoon.TaggedField
---@field name string
---@field tag integer
---@field encode kafmoon.Encoder writes this field alone
---@field default string its bytes when it has its default

---@param encode kafmoon.Encoder
---@param struct table
---@return string
local function encode_to_string(encode, struct)
  local out = buffer.new()
  encode(struct, out)
  return out:tostring()
end

local helpers = {
  null = null,
  empty = {},
  type = type,
  shift = bit.rshift,
  tobit = bit.tobit,
  varints = varints,
  uuid_bytes = uuid.bytes,
}

---@param value ffi.cdata*
---@return integer high
---@return integer low
function helpers.split(value)
  return bit.tobit(bit.arshift(value --[[@as integer]], 32)), bit.tobit(value --[[@as integer]])
end

---@param value number
---@return string
function helpers.float_bytes(value)
  local bytes = ffi.string(ffi.new("double[1]", value), 8)
  return ffi.abi("le") and bytes:reverse() or bytes
end

---A struct's tagged fields, without those that have their default.
---@param struct table
---@param fields kafmoon.TaggedField[]
---@return string
function helpers.tags(struct, fields)
  local count, section = 0, ""
  for _, field in ipairs(fields) do
    local bytes = struct[field.name] and encode_to_string(field.encode, struct) or field.default
    if bytes ~= field.default then
      count, section = count + 1, section .. varints[field.tag] .. varints[#bytes] .. bytes
    end
  end
  return varints[count] .. section
end

---@class kafmoon.EncoderCompiler
---@field source kafmoon.Source
---@field message kafmoon.Message
---@field format string of the `putf` being gathered
---@field arguments string[]
local Compiler = {}
Compiler.__index = Compiler

---@param message kafmoon.Message
---@return kafmoon.EncoderCompiler
local function new_compiler(message)
  local compiler = { source = Source.new(message), message = message, format = "", arguments = {} }
  return setmetatable(compiler, Compiler)
end

function Compiler:flush()
  if #self.arguments > 0 then
    self.source:add("out:putf(%q, %s)", self.format, table.concat(self.arguments, ", "))
  elseif self.format ~= "" then
    self.source:add("out:put(%q)", self.format)
  end
  self.format, self.arguments = "", {}
end

---@param format string
---@param argument? string
function Compiler:put(format, argument)
  if #self.arguments >= MAX_ARGUMENTS then self:flush() end
  self.format = self.format .. format
  self.arguments[#self.arguments + 1] = argument
end

---@param value string a variable
---@param size integer
function Compiler:integer(value, size)
  for byte = size - 1, 1, -1 do
    self:put("%c", ("shift(%s, %d)"):format(value, 8 * byte))
  end
  self:put("%c", value)
end

---@param value string
function Compiler:int64(value)
  local high, low = self.source:variable(), self.source:variable()
  self.source:add("local %s, %s if type(%s) == 'number' then", high, low, value)
  self.source:add("%s = %s %% 2^32", low, value)
  self.source:add("%s, %s = (%s - %s) / 2^32, tobit(%s)", high, low, value, low, low)
  self.source:add("else %s, %s = split(%s) end", high, low, value)
  self:integer(high, 4)
  self:integer(low, 4)
end

---Writes the length of a string, of bytes or of an array, and makes a null value an empty one.
---@param field kafmoon.Field
---@param value string
---@param size string an expression
---@param empty string an expression
function Compiler:length(field, value, size, empty)
  local length = self.source:variable()
  if field.nullable_from == math.huge then
    self.source:add("local %s = %s", length, size)
  else
    local if_null = schema.is_nullable(field, self.message.version) and -1 or 0
    self.source:add("local %s = %d", length, if_null)
    self.source:add("if %s == null then %s = %s", value, value, empty)
    self.source:add("else %s = %s end", length, size)
  end
  if self.message.flexible and not field.never_compact then
    self:put("%s", ("varints[%s + 1]"):format(length))
  else
    self:integer(length, (field.type == "string" and not field.array) and 2 or 4)
  end
end

---@param field kafmoon.Field
---@param value string
function Compiler:array(field, value)
  self:length(field, value, "#" .. value, "empty")
  self:flush()
  local element = self.source:variable()
  self.source:add("for i = 1, #%s do local %s = %s[i]", value, element, value)
  self:value(schema.element(field), element)
  self:flush()
  self.source:add("end")
end

---@param field kafmoon.Field
---@param value string
function Compiler:records(field, value)
  self.source:add("local spliced = type(%s) == 'table' and %s ~= null", value, value)
  self:length(field, value, ("spliced and %s.size or #%s"):format(value, value), "''")
  self:flush()
  self.source:add("if spliced then local count = splices.count + 1")
  self.source:add("splices.count, splices[2 * count - 1] = count, #out")
  self.source:add("splices[2 * count] = %s.chain else out:put(%s) end", value, value)
end

---@param fields kafmoon.Field[]
---@return kafmoon.TaggedField[]
function Compiler:tagged_fields(fields)
  local compiled = {}
  for i, field in ipairs(fields) do
    local alone = new_compiler(self.message)
    alone:field(field, "body")
    local encode = alone:finish()
    compiled[i] = {
      name = field.name,
      tag = field.tag,
      encode = encode,
      default = encode_to_string(encode, {}),
    }
  end
  return compiled
end

---@param fields kafmoon.Field[]
---@param struct string
function Compiler:struct(fields, struct)
  local plain, tagged = schema.layout(fields, self.message.version)
  for _, field in ipairs(plain) do
    self:field(field, struct)
  end
  if #tagged > 0 then
    local given = {}
    for i, field in ipairs(tagged) do
      given[i] = ("%s[%q]"):format(struct, field.name)
    end
    local list = self.source:constant(self:tagged_fields(tagged))
    self:put(
      "%s",
      ("(%s) and tags(%s, %s) or '\\0'"):format(table.concat(given, " or "), struct, list)
    )
  elseif self.message.flexible then
    self:put("\0")
  end
end

---@param field kafmoon.Field
---@param value string
function Compiler:nullable_struct(field, value)
  self:flush()
  self.source:add("if %s == null then out:put('\\255') else", value)
  self:put("\1")
  self:struct(field.fields, value)
  self:flush()
  self.source:add("end")
end

---@param field kafmoon.Field
---@param value string
function Compiler:value(field, value)
  local kind = field.type
  if field.array then
    self:array(field, value)
  elseif kind == "struct" and schema.is_nullable(field, self.message.version) then
    self:nullable_struct(field, value)
  elseif kind == "struct" then
    self:struct(field.fields, value)
  elseif kind == "records" then
    self:records(field, value)
  elseif kind == "string" or kind == "bytes" then
    self:length(field, value, "#" .. value, "''")
    self:put("%s", value)
  elseif kind == "uuid" then
    self:put("%s", ("uuid_bytes[%s]"):format(value))
  elseif kind == "float64" then
    self:put("%s", ("float_bytes(%s)"):format(value))
  elseif kind == "bool" then
    self:put("%c", value .. " and 1 or 0")
  elseif kind == "int64" then
    self:int64(value)
  else
    self:integer(value, schema.SIZES[kind])
  end
end

---@param field kafmoon.Field
---@param struct string
function Compiler:field(field, struct)
  local value, default = self.source:variable(), field.default
  self.source:add("local %s = %s[%q]", value, struct, field.name)
  if default == true then
    self.source:add("%s = %s ~= false", value, value)
  else
    local expression = default == nil and "empty"
      or rawequal(default, null) and "null"
      or self.source:constant(default)
    self.source:add("if not %s then %s = %s end", value, value, expression)
  end
  self:value(field, value)
end

---@return kafmoon.Encoder
function Compiler:finish()
  self:flush()
  return self.source:load("body, out, splices", helpers)
end

---@param message kafmoon.Message
---@return kafmoon.Encoder
function encoder.compile(message)
  local compiler = new_compiler(message)
  compiler:struct(message.fields, "body")
  return compiler:finish()
end

Source.keep_interpreted(Compiler)

return encoder
