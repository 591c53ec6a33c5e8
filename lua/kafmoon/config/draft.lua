-- A file's entries, and the options that have been made of them so far.
local options = require "kafmoon.options"
local properties = require "kafmoon.config.properties"
local text = require "kafmoon.text"

---@class kafmoon.Draft
---@field entries kafmoon.Property[] the last of each key, in the file's order
---@field by_key table<string, kafmoon.Property>
---@field options table<string, any>
local Draft = {}
Draft.__index = Draft

-- Java has no such keys, and librdkafka's tools have no escapes. Only those that
-- Properties.store writes are read, so a password from either kind of file comes through.
local WITHOUT_ESCAPES = { ["sasl.username"] = true, ["sasl.password"] = true }
local NEVER_ESCAPED = "[^\\=:#! ]"
local BOOLEANS = { ["1"] = "true", t = "true", ["0"] = "false", f = "false" }

---@param entries kafmoon.Property[]
---@return kafmoon.Draft
function Draft.new(entries)
  local self = setmetatable({ entries = {}, by_key = {}, options = {} }, Draft)
  for _, entry in ipairs(entries) do
    entry.key = entry.key:lower():gsub("[_-]", ".")
    self.by_key[entry.key] = entry
    if WITHOUT_ESCAPES[entry.key] then
      entry.value, entry.problem = assert(properties.unescape(entry.raw, NEVER_ESCAPED)), nil
    elseif entry.key:find("^[{<\"']") then
      entry.problem = "this is not a key=value line of a properties file"
    end
  end
  for _, entry in ipairs(entries) do
    if self.by_key[entry.key] == entry then table.insert(self.entries, entry) end
  end
  return self
end

---Another key's value in lower case; "" if it has none.
---@param key string
---@return string
function Draft:word(key)
  return self.by_key[key] and self.by_key[key].value:lower() or ""
end

---@param value string
---@return boolean
local function is_utf8(value)
  local beyond_ascii = value:gsub("[^\128-\255]+", " ")
  return text.printable(beyond_ascii) == beyond_ascii
end

---@param entry kafmoon.Property
---@param name string of the option
---@param value? string the entry's by default
---@return string? problem
function Draft:set(entry, name, value)
  value = value or entry.value
  if not is_utf8(value) then return entry.key .. " is not UTF-8; save the file as UTF-8" end
  if self.by_key["config.providers"] and value:find("%${[%w_.-]+:") then
    return entry.key .. " needs one of Java's config providers; put the value itself here"
  end
  if options.by_name[name].type == "boolean" then value = BOOLEANS[value:lower()] or value end
  local parsed, problem = options.parse(name, value)
  self.options[name] = parsed
  if not problem then return nil end
  -- A stray backslash makes the next line, which may hold a password, part of this value.
  local shown = value:find("^[%w._-]+$") and ", not " .. text.quote(value) or ""
  return entry.key .. problem:match("^option %S+( must be .-), not ") .. shown
end

return Draft
