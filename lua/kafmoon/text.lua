-- Makes text from users and brokers safe to show.
local text = {}

local NAMED = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param bytes string
---@return string
local function escape_bytes(bytes)
  return NAMED[bytes] or ("\\x%02x"):rep(#bytes):format(bytes:byte(1, -1))
end

-- What must follow a lead byte in well-formed UTF-8. U+0080 to U+009F are controls, and left out.
---@param lead integer
---@return string?
local function continuation(lead)
  if lead == 0xc2 then return "^[\160-\191]" end
  if lead > 0xc2 and lead <= 0xdf then return "^[\128-\191]" end
  if lead == 0xe0 then return "^[\160-\191][\128-\191]" end
  if lead == 0xed then return "^[\128-\159][\128-\191]" end
  if lead > 0xe0 and lead <= 0xef then return "^[\128-\191][\128-\191]" end
  if lead == 0xf0 then return "^[\144-\191][\128-\191][\128-\191]" end
  if lead == 0xf4 then return "^[\128-\143][\128-\191][\128-\191]" end
  if lead > 0xf0 and lead < 0xf4 then return "^[\128-\191][\128-\191][\128-\191]" end
end

---@param lead string
---@param rest string
---@return string
local function escape_sequence(lead, rest)
  local pattern = continuation(lead:byte())
  local valid = pattern and rest:match(pattern)
  if not valid then return escape_bytes(lead) .. rest:gsub(".", escape_bytes) end
  return lead .. valid .. rest:sub(#valid + 1):gsub(".", escape_bytes)
end

---Escapes control characters and bytes that are not UTF-8, so the result is one harmless line.
---@param value string
---@return string
function text.printable(value)
  if not value:find("[^ -~]") then return value end
  value = value:gsub("([\128-\255])([\128-\191]*)", escape_sequence)
  return (value:gsub("[%z\1-\31\127]", escape_bytes))
end

---Any value as a message shows it: strings are quoted, and cut if long.
---@param value any
---@return string
function text.quote(value)
  if type(value) == "table" then return getmetatable(value) and tostring(value) or "a table" end
  if type(value) == "function" then return "a function" end
  if type(value) ~= "string" then return tostring(value) end
  return '"' .. text.printable(value:sub(1, 260)) .. (#value > 260 and '..."' or '"')
end

return text
