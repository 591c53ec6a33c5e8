-- Compiles the decoder for one version of one message.
--
-- In the interpreter, one `string.byte` reads a run of fields for less than a pointer reads one
-- byte. So a decoder reads through a small window copied from the input, which skips over record
-- bytes. `s` is the window, `p` the next index in it and `e` the first index past it; `at + p` is
-- the offset in the input.
local Source = require "kafmoon.protocol.source"
local ffi = require "ffi"
local null = require "kafmoon.null"
local schema = require "kafmoon.protocol.schema"
local uuid = require "kafmoon.protocol.uuid"

local decoder = {}

---@alias kafmoon.Decoder fun(input: ffi.cdata*|string, size: integer, views: boolean?): table?, any

---@class kafmoon.DecoderOptions
---@field keep_nulls? boolean give kafka.null where nil would encode back as something else
---@field prefix? boolean more bytes may follow; the size taken is the second result

local WINDOW = 512
local MAX_RUN = 40 -- a function has 250 slots for its variables
local MAX_PRESIZED = 64 -- a count is only a claim until its elements have been read

local byte_pointer = ffi.typeof("const uint8_t *")
local int64 = ffi.typeof("int64_t")

local helpers = {
  null = null,
  byte = string.byte,
  sub = string.sub,
  copy = ffi.string,
  cast = ffi.cast,
  byte_pointer = byte_pointer,
  new_table = require "table.new",
  uuid_texts = uuid.texts,
}

---Moves the window to the offset, or gives nothing if the input ends too soon.
---@param input ffi.cdata*|string
---@param length integer
---@param offset integer
---@param needed integer
---@return string? s
---@return integer? p
---@return integer? e
---@return integer? at
function helpers.slide(input, length, offset, needed)
  local size = math.min(length - offset, WINDOW)
  if size < needed then return nil end
  return ffi.string(ffi.cast(byte_pointer, input) + offset, size), 1, size + 1, offset - 1
end

---Reads the rest of a varint of several bytes, or gives nothing if it is cut or too long.
---@param input ffi.cdata*|string
---@param length integer
---@param offset integer of its second byte
---@param first integer
---@return integer? value
---@return integer? bytes how many more it took
function helpers.long_varint(input, length, offset, first)
  local bytes, value = ffi.cast(byte_pointer, input), first - 128
  for i = 1, math.min(4, length - offset) do
    local byte = bytes[offset + i - 1]
    value = value + byte % 128 * 128 ^ i
    if byte < 128 then return value, i end
  end
end

---@param high integer
---@param low integer
---@return ffi.cdata*
function helpers.wide(high, low)
  return int64(high) * 2 ^ 32 + low
end

---@param ... integer eight bytes
---@return number
function helpers.float(...)
  local bytes, value = string.char(...), ffi.new("double[1]")
  ffi.copy(value, ffi.abi("le") and bytes:reverse() or bytes, 8)
  return value[0] == value[0] and value[0] or 0 / 0 -- LuaJIT keeps its own types in other NaNs
end

---Fixed-size values that one bounds check and one `string.byte` will read.
---@class kafmoon.Run
---@field size integer
---@field [integer] { kind: string, target: string, name: string }

---@class kafmoon.DecoderCompiler
---@field source kafmoon.Source
---@field message kafmoon.Message
---@field keep_nulls boolean?
---@field run kafmoon.Run
local Compiler = {}
Compiler.__index = Compiler

---A statement that gives up.
---@param format string
---@param ... any
---@return string
function Compiler:fail(format, ...)
  return ("return nil, %q"):format(self.message.name .. " " .. format:format(...))
end

---@param size integer
---@param name string
function Compiler:need(size, name)
  self.source:add("if p + %d > e then s, p, e, at = slide(input, length, at + p, %d)", size, size)
  self.source:add("if not s then %s end end", self:fail("is cut short at %s", name))
end

---An expression for the big-endian integer in the run's bytes.
---@param first integer
---@param size integer
---@param signed boolean
---@return string
local function integer(first, size, signed)
  local top = "b" .. first
  local sum = signed and ("(%s < 128 and %s or %s - 256)"):format(top, top, top) or top
  for i = first + 1, first + size - 1 do
    sum = ("(%s * 256 + b%d)"):format(sum, i)
  end
  return sum
end

---@param first integer
---@param size integer
---@return string
local function byte_names(first, size)
  local names = {}
  for i = 1, size do
    names[i] = "b" .. first + i - 1
  end
  return table.concat(names, ", ")
end

Source.keep_interpreted { integer, byte_names }

---@param kind string
---@param target string
---@param first integer
function Compiler:convert(kind, target, first)
  local source = self.source
  if kind == "int64" then
    source:add("do local high, low = %s, %s", integer(first, 4, true), integer(first + 4, 4, false))
    source:add("%s = high >= -2^21 and high < 2^21 and high * 2^32 + low", target)
    source:add("or wide(high, low) end")
  elseif kind == "float64" then
    source:add("%s = float(%s)", target, byte_names(first, 8))
  elseif kind == "bool" then
    source:add("%s = b%d ~= 0", target, first)
  else
    source:add("%s = %s", target, integer(first, schema.SIZES[kind] or 1, kind:find("^int") ~= nil))
  end
end

function Compiler:flush()
  local run = self.run
  if run.size == 0 then return end
  self.run = { size = 0 }
  self:need(run.size, run[1].name)
  local last = run.size > 1 and ", p + " .. run.size - 1 or ""
  self.source:add("do local %s = byte(s, p%s)", byte_names(1, run.size), last)
  local first = 1
  for _, value in ipairs(run) do
    self:convert(value.kind, value.target, first)
    first = first + (schema.SIZES[value.kind] or 1)
  end
  self.source:add("end p = p + %d", run.size)
end

---@param kind string a type of fixed size, or "byte"
---@param target string
---@param name string
function Compiler:fixed(kind, target, name)
  if self.run.size >= MAX_RUN then self:flush() end
  table.insert(self.run, { kind = kind, target = target, name = name })
  self.run.size = self.run.size + (schema.SIZES[kind] or 1)
end

---Reads a number that decides what follows it.
---@param kind string "varint", or a type of fixed size
---@param name string
---@return string variable
function Compiler:number(kind, name)
  local source, value = self.source, self.source:variable()
  source:add("local %s", value)
  self:fixed(kind == "varint" and "byte" or kind, value, name)
  self:flush()
  if kind == "varint" then
    source:add("if %s > 127 then local more", value)
    source:add("%s, more = long_varint(input, length, at + p, %s)", value, value)
    source:add(
      "if not more then %s end p = p + more end",
      self:fail("has a bad varint at %s", name)
    )
  end
  return value
end

---Opens a branch for a value that is not null. The caller ends it.
---@param field kafmoon.Field
---@param target string
---@param marker string a variable that is negative for null
function Compiler:unless_null(field, target, marker)
  local if_null = self:fail("has a null %s", field.name)
  if schema.is_nullable(field, self.message.version) then
    local keep = self.keep_nulls and not rawequal(field.default, null)
    if_null = target .. (keep and " = null" or " = nil")
  end
  self.source:add("if %s < 0 then %s else", marker, if_null)
end

---Reads the length of a string, of bytes or of an array, and opens a branch as `unless_null` does.
---@param field kafmoon.Field
---@param target string
---@return string variable
function Compiler:length(field, target)
  local compact = self.message.flexible and not field.never_compact
  local short = field.type == "string" and not field.array
  local length = self:number(compact and "varint" or short and "int16" or "int32", field.name)
  if compact then self.source:add("%s = %s - 1", length, length) end
  self:unless_null(field, target, length)
  return length
end

---@param field kafmoon.Field
---@param target string
function Compiler:bytes(field, target)
  local source, size = self.source, self:length(field, target)
  local pointer = "cast(byte_pointer, input) + (at + p)"
  source:add("if at + p + %s > length then %s", size, self:fail("is cut short at %s", field.name))
  if field.type == "records" then
    source:add("elseif views then %s = { pointer = %s, length = %s }", target, pointer, size)
  end
  source:add("elseif p + %s <= e then %s = sub(s, p, p + %s - 1)", size, target, size)
  source:add("else %s = copy(%s, %s) end p = p + %s end", target, pointer, size, size)
end

---@param field kafmoon.Field
---@param target string
function Compiler:array(field, target)
  local source, count = self.source, self:length(field, target)
  local element = source:variable()
  source:add(
    "%s = new_table(%s < %d and %s or %d, 0)",
    target,
    count,
    MAX_PRESIZED,
    count,
    MAX_PRESIZED
  )
  source:add("for i = 1, %s do local %s", count, element)
  self:value(schema.element(field), element)
  self:flush()
  source:add("%s[i] = %s end end", target, element)
end

---@param fields kafmoon.Field[]
---@param variables table<kafmoon.Field, string> those that were read
---@return string
function Compiler:constructor(fields, variables)
  local entries = {}
  for _, field in ipairs(fields) do
    local value = variables[field] or self:default(field)
    if value then entries[#entries + 1] = ("[%q] = %s"):format(field.name, value) end
  end
  return "{ " .. table.concat(entries, ", ") .. " }"
end

---An expression for a field that was not sent, or nothing if it stays nil.
---@param field kafmoon.Field
---@return string?
function Compiler:default(field)
  if rawequal(field.default, null) then return nil end
  if field.default ~= nil then return self.source:constant(field.default) end
  if field.tag then return nil end
  return field.array and "{}" or self:constructor(field.fields, {})
end

---@param tagged kafmoon.Field[]
---@param struct string
---@param count string
function Compiler:tags(tagged, struct, count)
  local source = self.source
  source:add("for _ = 1, %s do", count)
  local tag, size = self:number("varint", "a tag"), self:number("varint", "a tag's size")
  source:add("local finish = at + p + %s", size)
  source:add("if finish > length then %s", self:fail("is cut short at a tagged field"))
  for _, field in ipairs(tagged) do
    local value = source:variable()
    source:add("elseif %s == %d then local %s", tag, field.tag, value)
    self:value(field, value)
    self:flush()
    source:add(
      "if at + p ~= finish then %s end",
      self:fail("has the wrong size for %s", field.name)
    )
    source:add("%s[%q] = %s", struct, field.name, value)
  end
  source:add("else p = p + %s end end", size)
end

---@param fields kafmoon.Field[]
---@param target string
function Compiler:struct(fields, target)
  local plain, tagged = schema.layout(fields, self.message.version)
  local variables = {}
  self.source:add("do")
  for _, field in ipairs(plain) do
    variables[field] = self.source:variable()
    self.source:add("local %s", variables[field])
    self:value(field, variables[field])
  end
  local tag_count = self.message.flexible and self:number("varint", "the tagged fields")
  self:flush()
  self.source:add("%s = %s", target, self:constructor(fields, variables))
  if tag_count then self:tags(tagged, target, tag_count) end
  self.source:add("end")
end

---Reads a value into a variable, which may be set only after the next flush.
---@param field kafmoon.Field
---@param target string
function Compiler:value(field, target)
  if field.array then
    self:array(field, target)
  elseif field.type == "struct" and schema.is_nullable(field, self.message.version) then
    self:unless_null(field, target, self:number("int8", field.name))
    self:struct(field.fields, target)
    self.source:add("end")
  elseif field.type == "struct" then
    self:struct(field.fields, target)
  elseif field.type == "uuid" then
    self:flush()
    self:need(16, field.name)
    self.source:add("%s = uuid_texts[sub(s, p, p + 15)] p = p + 16", target)
  elseif schema.SIZES[field.type] then
    self:fixed(field.type, target, field.name)
  else
    self:bytes(field, target)
  end
end

---@param message kafmoon.Message
---@param options kafmoon.DecoderOptions
---@return kafmoon.Decoder
function decoder.compile(message, options)
  local source = Source.new(message)
  local compiler = setmetatable(
    { source = source, message = message, keep_nulls = options.keep_nulls, run = { size = 0 } },
    Compiler
  )
  source:add("local s = copy(input, length < %d and length or %d)", WINDOW, WINDOW)
  source:add("local p, e, at, body = 1, #s + 1, -1")
  compiler:struct(message.fields, "body")
  if options.prefix then
    source:add("return body, at + p")
  else
    source:add("if at + p < length then %s end", compiler:fail("is followed by stray bytes"))
    source:add("return body")
  end
  return source:load("input, length, views", helpers)
end

Source.keep_interpreted(Compiler)

return decoder
