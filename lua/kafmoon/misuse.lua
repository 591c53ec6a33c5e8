-- Errors for calls that are wrong whatever the cluster does. They blame the caller's line.
local text = require "kafmoon.text"

local misuse = {}

local OWN_FOLDER = debug.getinfo(1, "S").source:match("^(.*)/misuse%.lua$")

---@param source string
---@return boolean
local function is_ours(source)
  return source == OWN_FOLDER .. ".lua" or source:sub(1, #OWN_FOLDER + 1) == OWN_FOLDER .. "/"
end

---Raises at the nearest line outside kafmoon.
---@param format string
---@param ... any
function misuse.raise(format, ...)
  local level = 2
  local frame = debug.getinfo(level, "S")
  while frame and (frame.what == "C" or is_ours(frame.source)) do
    level = level + 1
    frame = debug.getinfo(level, "S")
  end
  error(format:format(...), level)
end

---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local row = {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    local diagonal = row[0]
    row[0] = i
    for j = 1, #b do
      local replace = diagonal + (a:byte(i) == b:byte(j) and 0 or 1)
      diagonal = row[j]
      row[j] = math.min(replace, row[j] + 1, row[j - 1] + 1)
    end
  end
  return row[#b]
end

---`; did you mean "x"?` for the nearest valid name, or "" if none is near.
---@param name any
---@param valid table a list of names, or a table keyed by them
---@return string
function misuse.suggest(name, valid)
  name = tostring(name):sub(1, 100):lower()
  local best, best_distance = nil, math.max(2, #name / 2) + 0.1
  for key, value in pairs(valid) do
    local candidate = type(key) == "string" and key or value
    if type(candidate) == "string" then
      local distance = edit_distance(name, candidate:lower())
      if #name > 2 and candidate:lower():find(name, 1, true) then
        distance = math.min(distance, 2 + distance / 1000)
      end
      if distance < best_distance or (distance == best_distance and candidate < best) then
        best, best_distance = candidate, distance
      end
    end
  end
  return best and ('; did you mean "%s"?'):format(best) or ""
end

---@param what string such as "client option"
---@param name any
---@param valid table a list of names, or a table keyed by them
function misuse.unknown(what, name, valid)
  misuse.raise("unknown %s %s%s", what, text.quote(name), misuse.suggest(name, valid))
end

---Raises unless the value has the Lua type. A trailing "?" allows nil.
---@param what string
---@param value any
---@param expected string
function misuse.check(what, value, expected)
  local actual = type(value)
  if actual == expected then return end
  local required = expected:gsub("%?$", "")
  if actual == required or (value == nil and required ~= expected) then return end
  misuse.raise("%s must be a %s, not %s", what, required, value == nil and "nil" or "a " .. actual)
end

---Checks a call's table of options.
---@param what string such as "request option"
---@param given table
---@param types table<string, string> the Lua type of each valid name, or "any"
function misuse.check_fields(what, given, types)
  for name, value in pairs(given) do
    local expected = types[name]
    if not expected then misuse.unknown(what, name, types) end
    if expected ~= type(value) and expected ~= "any" then
      misuse.check(("%s %q"):format(what, name), value, expected)
    end
  end
end

---Makes each method of a class say so when it is called with a dot.
---@param class table the metatable of its objects
---@param noun string what an object is usually called
function misuse.require_colon(class, noun)
  for name, method in pairs(class) do
    if type(method) == "function" and name ~= "new" and not name:find("^__") then
      class[name] = function(self, ...)
        if getmetatable(self) == class then return method(self, ...) end
        misuse.raise("call a %s's methods with a colon, as in %s:%s()", noun, noun, name)
      end
    end
  end
end

return misuse
