-- The syntax of a .properties file, as java.util.Properties reads it, but in UTF-8.
local properties = {}

---@class kafmoon.Property
---@field key string
---@field value string without the space around it, as Kafka trims every value
---@field line integer where it starts
---@field raw string the value before its escapes were read
---@field problem? string

local BYTE_ORDER_MARK = "\239\187\191"
local CONTROLS = { t = "\t", n = "\n", r = "\r", f = "\f" }

---@param text string
---@return string
local function trim(text)
  return text:match("^.*%S", text:find("%S") or #text + 1) or ""
end

---@param code integer
---@return string
local function utf8(code)
  local tail, room = "", 0x80
  while code >= room do
    tail = string.char(0x80 + code % 64) .. tail
    code, room = math.floor(code / 64), room == 0x80 and 0x20 or room / 2
  end
  return string.char(tail == "" and code or 0x100 - 2 * room + code) .. tail
end

---@param text string
---@param at integer of the backslash in \uXXXX
---@return string? character
---@return integer after
local function unicode_escape(text, at)
  local high, low = text:match("^\\u([dD][89abAB]%x%x)\\u([dD][c-fC-F]%x%x)", at)
  if high then
    local code = 0x10000 + (tonumber(high, 16) - 0xd800) * 0x400 + tonumber(low, 16) - 0xdc00
    return utf8(code), at + 12
  end
  local digits = text:match("^\\u(%x%x%x%x)", at)
  return digits and utf8(tonumber(digits, 16)), at + 6
end

---Reads the escapes, and trims the result.
---@param text string
---@param literal? string a pattern of the characters before which a backslash is itself
---@return string? nil if a \u lacks its digits
function properties.unescape(text, literal)
  local parts, from = {}, 1
  while true do
    local at = text:find("\\", from, true)
    parts[#parts + 1] = text:sub(from, at and at - 1)
    if not at then return trim(table.concat(parts)) end
    local letter = text:sub(at + 1, at + 1)
    local character, after = unicode_escape(text, at)
    if character then
      parts[#parts + 1], from = character, after
    elseif literal and letter:find(literal) then
      parts[#parts + 1], from = "\\", at + 1
    elseif letter == "u" then
      return nil
    else
      parts[#parts + 1], from = CONTROLS[letter] or letter, at + 2
    end
  end
end

---@param logical string a line, with those that continue it
---@param line integer
---@return kafmoon.Property
local function split(logical, line)
  local stop = logical:find("[\\=:%s]")
  while stop and logical:sub(stop, stop) == "\\" do
    stop = logical:find("[\\=:%s]", stop + 2)
  end
  stop = stop or #logical + 1
  local raw = logical:match("^%s*[=:]?%s*(.*)", stop)
  local key, value = properties.unescape(logical:sub(1, stop - 1)), properties.unescape(raw)
  local entry = { key = key or "", value = value or "", raw = raw, line = line }
  if not value then entry.problem = "\\u needs four hex digits; write a backslash as \\\\" end
  return entry
end

---Unlike Java, it forgives the invisible space after a backslash.
---@param line string
---@return string? start of a line that goes on
local function continued(line)
  local text = trim(line)
  local backslashes = #text - #(text:match("^.*[^\\]") or "")
  return backslashes % 2 == 1 and text:sub(1, -2) or nil
end

---@param contents string
---@return kafmoon.Property[]
function properties.parse(contents)
  contents = contents:gsub("^" .. BYTE_ORDER_MARK, ""):gsub("\r\n?", "\n")
  local entries, pieces, number = {}, {}, 0
  for line in (contents .. "\n\n"):gmatch("[ \t\f]*([^\n]*)\n") do
    number = number + 1
    if pieces[1] or line:find("^[^#!]") then
      local start = continued(line)
      pieces[#pieces + 1] = start or line
      if not start then
        entries[#entries + 1] = split(table.concat(pieces), number - #pieces + 1)
        pieces = {}
      end
    end
  end
  return entries
end

return properties
