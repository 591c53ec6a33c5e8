-- Reads JSON with cjson, and finds the original text of a value that cjson would not give back.
local cjson = require("kafmoon.cli.dependency")("cjson").new()

cjson.decode_invalid_numbers(false)

local json_input = { null = cjson.null }

local pcall, decode = pcall, cjson.decode

---@param source string
---@return table? object
---@return string? problem
function json_input.object(source)
  local ok, value = pcall(decode, source)
  if not ok then return nil, "not JSON: " .. value:gsub("^%u", string.lower) end
  -- cjson takes a zero byte for the end.
  if source:find("\0", 1, true) then return nil, "not JSON: it has a zero byte" end
  if type(value) ~= "table" or value[1] ~= nil then return nil, "not a JSON object" end
  return value
end

---@param source string
---@param quote integer where a string opens
---@return integer where it closes
local function string_end(source, quote)
  local at = source:find('["\\]', quote + 1)
  while source:byte(at) ~= source:byte(quote) do
    at = source:find('["\\]', at + 2)
  end
  return at --[[@as integer]]
end

---A member of a valid object as it was written, so its numbers and its order are untouched.
---@param source string
---@param wanted string
---@return string
function json_input.member_text(source, wanted)
  local depth, at, found = 0, 0, ""
  local name_at, name_end, value_at
  repeat
    at = source:find('[][{}",:]', at + 1) --[[@as integer]]
    local mark = source:sub(at, at)
    if mark == '"' then
      name_at, name_end = at, string_end(source, at)
      at = name_end
    elseif depth == 1 and mark == ":" then
      value_at = decode(source:sub(name_at, name_end)) == wanted and at + 1 or nil
    elseif depth == 1 and value_at and (mark == "," or mark == "}") then
      found = source:sub(value_at, at - 1):match "%S.*":match "^.*%S"
    end
    if mark == "{" or mark == "[" then depth = depth + 1 end
    if mark == "}" or mark == "]" then depth = depth - 1 end
  until depth == 0
  return found
end

return json_input
