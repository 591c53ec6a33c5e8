-- Checks options against the tables in options/, which also feed the manual and the REPL's help.
local misuse = require "kafmoon.misuse"
local text = require "kafmoon.text"

---@class kafmoon.Option
---@field name string
---@field type string a Lua type or "integer"; "a|b" for either
---@field description string
---@field default? any
---@field min? number
---@field max? number
---@field values? any[] the only strings and numbers allowed; letter case does not matter
---@field secret? boolean never shown in a message
---@field scope? string filled in here

local options = {}

options.SCOPES = { "client", "security", "producer", "consumer" }

---@type table<string, table<string, kafmoon.Option>>
local by_scope = {}
---@type table<string, kafmoon.Option>
options.by_name = {}

for _, scope in ipairs(options.SCOPES) do
  local owner = scope == "security" and "client" or scope
  by_scope[owner] = by_scope[owner] or {}
  for _, option in ipairs(require("kafmoon.options." .. scope)) do
    option.scope = owner
    by_scope[owner][option.name] = option
    options.by_name[option.name] = options.by_name[option.name] or option
  end
end

---@param option kafmoon.Option
---@param kind string
---@return boolean
local function accepts(option, kind)
  return option.type:find(kind, 1, true) ~= nil
end

---@param option kafmoon.Option
---@param value any
---@return any? value in its usual spelling
---@return string? requirement that it breaks
local function validate(option, value)
  local kind = type(value) --[[@as string]]
  if option.values and (kind == "string" or kind == "number") then
    for _, allowed in ipairs(option.values) do
      if tostring(allowed):lower() == tostring(value):lower() then return allowed end
    end
    return nil, "one of " .. table.concat(option.values, ", ")
  end
  if kind == "number" and accepts(option, "integer") and value % 1 == 0 then kind = "integer" end
  if not accepts(option, kind) then
    return nil, (option.type:find("^i") and "an " or "a ") .. option.type:gsub("|", " or ")
  end
  if type(value) == "number" then
    local min, max = option.min or 0, option.max or 2 ^ 31 - 1
    local in_range = value >= min and value <= max -- false for NaN
    if not in_range then return nil, ("from %.14g to %.14g"):format(min, max) end
  end
  return value
end

---@param option kafmoon.Option
---@param value any
---@param requirement string
---@return string
local function complaint(option, value, requirement)
  local shown = option.secret and "this " .. type(value) or text.quote(value)
  return ("option %q must be %s, not %s"):format(option.name, requirement, shown)
end

---Checks what a user gave, and returns it with `_` for `.` in the names and no defaults.
---A client takes the options of every scope, and hands them down to its producers and consumers.
---@param scope string
---@param given table?
---@return table<string, any>
function options.check(scope, given)
  misuse.check(scope .. " options", given, "table?")
  local known = scope == "client" and options.by_name or by_scope[scope]
  local checked = {}
  for key, value in pairs(given or {}) do
    local option = known[key] or known[tostring(key):gsub("%.", "_")]
    if not option then
      local elsewhere = options.by_name[tostring(key):gsub("%.", "_")]
      if not elsewhere then misuse.unknown(scope .. " option", key, known) end
      misuse.raise("%q is an option of the %s, not the %s", key, elsewhere.scope, scope)
    end
    if checked[option.name] ~= nil then misuse.raise("option %q is given twice", option.name) end
    local valid, requirement = validate(option, value)
    if requirement then misuse.raise("%s", complaint(option, value, requirement)) end
    checked[option.name] = valid
  end
  return checked
end

---Every option of a scope: as given, else as given to the client, else the default.
---@param scope string
---@param given table?
---@param inherited? table<string, any> the client's `given`
---@return table<string, any> resolved
---@return table<string, any> given only those that the user set
function options.resolve(scope, given, inherited)
  local explicit, resolved = options.check(scope, given), {}
  for name, option in pairs(by_scope[scope]) do
    -- An option that the client has too, such as `retry`, is the client's own.
    if explicit[name] == nil and inherited and not by_scope.client[name] then
      explicit[name] = inherited[name]
    end
    resolved[name] = explicit[name]
    if resolved[name] == nil then resolved[name] = option.default end
  end
  return resolved, explicit
end

---Reads an option from text, as in a properties file or on a command line.
---@param name string
---@param value string
---@return any? value
---@return string? problem
function options.parse(name, value)
  local option = options.by_name[name:gsub("%.", "_")]
  if not option then
    return nil, "unknown option " .. text.quote(name) .. misuse.suggest(name, options.by_name)
  end
  ---@type any
  local typed = value
  if accepts(option, "boolean") and (value:lower() == "true" or value:lower() == "false") then
    typed = value:lower() == "true"
  elseif accepts(option, "integer") or accepts(option, "number") then
    typed = tonumber(value) or value
  end
  local valid, requirement = validate(option, typed)
  if requirement then return nil, complaint(option, value, requirement) end
  return valid
end

return options
