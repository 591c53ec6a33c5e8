-- The value of sasl.jaas.config: `LoginModule required name="value" ...;`. No message quotes it.
local jaas = {}

local FLAGS = { required = true, requisite = true, sufficient = true, optional = true }
-- Those of java.io.StreamTokenizer, with which Kafka reads it.
local CONTROLS = { a = "\a", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", v = "\v" }

---@param source string
---@param at integer of the opening quote
---@return string? value
---@return integer? after
local function quoted(source, at)
  local parts, from, stops = {}, at + 1, "[\\" .. source:sub(at, at) .. "]"
  while true do
    local stop = source:find(stops, from)
    if not stop then return nil end
    parts[#parts + 1] = source:sub(from, stop - 1)
    if source:sub(stop, stop) ~= "\\" then return table.concat(parts), stop + 1 end
    local octal = source:match("^[0-3][0-7][0-7]", stop + 1)
      or source:match("^[0-7][0-7]?", stop + 1)
    local escape = octal or source:sub(stop + 1, stop + 1)
    parts[#parts + 1] = octal and string.char(tonumber(octal, 8)) or CONTROLS[escape] or escape
    from = stop + 1 + #escape
  end
end

---@param source string
---@param at integer
---@return integer
local function skip_comments(source, at)
  while true do
    at = source:match("^%s*()", at)
    local after = source:match("^/%*.-%*/()", at) or source:match("^//[^\n]*()", at)
    if not after then return at end
    at = after
  end
end

---@param source string
---@return { module: string, options: table<string, string> }? login with the module's short name
---@return string? problem
function jaas.parse(source)
  local module, flag, at = source:match("^([%w_.$]+)%s+(%a+)()", skip_comments(source, 1))
  if not (module and FLAGS[flag:lower()]) then
    return nil, 'must start with a login module and "required"'
  end
  local options = {}
  at = skip_comments(source, at)
  while source:find("^[^;]", at) do
    local name, start = source:match("^([%w_.$-]+)%s*=%s*()", at)
    local value, after = source:match("^([^%s;\"']+)()", start or at)
    if name and source:find("^[\"']", start) then
      value, after = quoted(source, start)
    end
    if not (name and value and after) then return nil, 'has an option that is not name="value"' end
    options[name:lower()], at = value, skip_comments(source, after)
  end
  if skip_comments(source, at + 1) <= #source then return nil, "goes on after its semicolon" end
  return { module = module:match("^.*%.(.*)") or module, options = options }
end

return jaas
