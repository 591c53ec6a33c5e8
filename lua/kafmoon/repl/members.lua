-- What a value offers after `.` or `:`. Nothing here calls a function of the user's.
local Record = require "kafmoon.batch.record"
local calls = require "kafmoon.repl.help.calls"
local errors = require "kafmoon.errors"
local kafka = require "kafmoon"

local members = {}

local RECORD_FIELDS =
  "topic partition offset timestamp_ms timestamp_type leader_epoch key value headers"
local LAZY_MODULES = { "batch", "config", "shared_producer" }

-- By the first two words with which each describes itself.
local KINDS = { ["mock cluster"] = "cluster", ["batch of"] = "batch" }
for _, kind in ipairs { "client", "admin", "producer", "consumer", "task" } do
  KINDS["kafmoon " .. kind] = kind
end

---Which of kafmoon's objects it is, by the name that the help has for it.
---@param value any
---@return string?
function members.kind(value)
  local class = type(value) == "table" and debug.getmetatable(value)
  if not class or errors.is(value) then return nil end
  if class == Record then return "record" end
  local describe = rawget(class, "__tostring")
  local ours = type(describe) == "function" and debug.getinfo(describe, "S").source:find "/kafmoon/"
  return ours and KINDS[tostring(value):match "^%a+ %a+"] or nil
end

---@param value any
---@return table[] the tables in which a name is looked up, nearest first
local function sources(value)
  local list = { type(value) == "table" and value or nil }
  while #list < 10 do
    value = (debug.getmetatable(value) or {}).__index
    if type(value) ~= "table" then break end
    list[#list + 1] = value
  end
  return list
end

---@param value any
---@param name any
---@return any
function members.get(value, name)
  if rawequal(value, kafka) or members.kind(value) == "record" then return value[name] end
  for _, source in ipairs(sources(value)) do
    if rawget(source, name) ~= nil then return rawget(source, name) end
  end
end

---@param path string such as "kafka.retry" or "client:request"
---@return any
function members.resolve(path)
  local value = path:find "^[%a_]" and _G or nil
  for name in path:gmatch "[^.:]+" do
    value = members.get(value, name)
  end
  return value
end

---The value of each name. Our own objects show only the methods that the manual describes.
---@param value any
---@param methods boolean it comes after `:`
---@return table<string, any>
function members.list(value, methods)
  local found, kind = {}, members.kind(value)
  for _, entry in ipairs(calls.of[kind] or {}) do
    found[entry.name] = members.get(value, entry.name)
  end
  if kind and methods then return found end
  for name in (kind == "record" and RECORD_FIELDS or ""):gmatch "%S+" do
    found[name] = true
  end
  for _, name in ipairs(rawequal(value, kafka) and LAZY_MODULES or {}) do
    found[name] = kafka[name]
  end
  for _, source in ipairs(kind == "record" and {} or kind and { value } or sources(value)) do
    for name, member in next, source do
      local usable = type(name) == "string" and name:find "^[%a_][%w_]*$" and not name:find "^__"
      if usable and (not methods or type(member) == "function") then found[name] = member end
    end
  end
  return found
end

return members
