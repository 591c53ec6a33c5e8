-- The entries of help/manual.lua by name, for help and for completion.
local manual = require "kafmoon.repl.help.manual"
local options = require "kafmoon.options"

---@class kafmoon.CallHelp
---@field path string such as "client:request"
---@field name string its last part
---@field signature string
---@field parameters string[] their names tell completion what to offer
---@field summary string
---@field details? string
---@field options? string their names
---@field scope? string it takes the options of this scope
---@field example? string

local calls = {
  by_name = {}, ---@type table<string, kafmoon.CallHelp>
  of = {}, ---@type table<string, kafmoon.CallHelp[]>
  functions = {}, ---@type kafmoon.CallHelp[] those that are not methods
  ABOUT = {}, ---@type table<string, string>
}

---The fields of parameters that are tables, other than options.
calls.FIELDS = {
  partitions = "topic partition offset replicas",
  records = "topic key value headers partition timestamp_ms",
  resources = "topic broker broker_logger group",
  acls = "principal resource_type resource_name operation pattern_type permission host",
  fault = "api error times node topic partition after message",
}

for kind, section in pairs(manual) do
  calls.of[kind], calls.ABOUT[kind] = {}, section.about
  for i, entry in ipairs(section) do
    entry.signature, entry.summary, entry.parameters = entry[1], entry[2], {}
    entry.path, entry.name = entry.signature:match "^(.-([%w_]+))%("
    for parameter in entry.signature:match "%b()":gmatch "[%w_]+" do
      table.insert(entry.parameters, parameter)
    end
    calls.of[kind][i], calls.by_name[entry.path] = entry, entry
    if not entry.path:find ":" then table.insert(calls.functions, entry) end
  end
end

---@param entry kafmoon.CallHelp
---@return string[]
function calls.option_names(entry)
  local names, listed = {}, entry.options or ""
  if entry.path:find "^admin:" then listed = listed .. " timeout retry" end
  for name in listed:gmatch "%S+" do
    names[#names + 1] = name
  end
  for _, scope in ipairs(entry.scope == "client" and options.SCOPES or { entry.scope }) do
    for _, option in ipairs(require("kafmoon.options." .. scope)) do
      if option.name ~= "retry" or scope == entry.scope then names[#names + 1] = option.name end
    end
  end
  return names
end

return calls
