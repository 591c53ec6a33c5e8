-- The text of docs/options.md.
local markdown_table = require "tools.docs.markdown_table"
local options = require "kafmoon.options"
local tablex = require "pl.tablex"

local INTRODUCTION = [[
<!-- Written by `make docs` from lua/kafmoon/options/. -->
# Options

Options have Kafka's names, with `_` for `.`; the dotted spelling means the same. An unknown name or
a value out of range raises at your line. A name that ends in `_ms` counts milliseconds, and any
other time counts seconds.

`kafka.client` takes the options of every table here, and hands those of the producer and the
consumer down. What you give to `client:producer` or `client:consumer` comes first.

```lua
local client = kafka.client { bootstrap_servers = "127.0.0.1:9092", ["linger.ms"] = 20 }
local producer = client:producer { compression_type = "lz4" }
```
]]

---@param value any
---@return string
local function code(value)
  return ("`%s`"):format(type(value) == "number" and ("%.14g"):format(value) or tostring(value))
end

---@param number number
---@return string
local function bound(number)
  for power = 20, 53 do
    if number == 2 ^ power then return ("2^%d"):format(power) end
  end
  return ("%.14g"):format(number)
end

---@param option kafmoon.Option
---@return string
local function allowed(option)
  if option.values then return table.concat(tablex.imap(code, option.values), ", ") end
  local kind = option.type:gsub("|", " or ")
  if option.max then
    return ("%s, %s to %s"):format(kind, bound(option.min or 0), bound(option.max))
  end
  return option.min and ("%s, from %s"):format(kind, bound(option.min)) or kind
end

---@param option kafmoon.Option
---@return string[]
local function line(option)
  local default = option.default
  local shown = default ~= nil and type(default) ~= "table" and type(default) ~= "function"
  return { code(option.name), allowed(option), shown and code(default) or "", option.description }
end

local parts =
  { INTRODUCTION .. "\nNumbers run from 0 to 2^31 - 1 unless the table says otherwise.\n" }
for _, scope in ipairs(options.SCOPES) do
  local lines = tablex.imap(line, require("kafmoon.options." .. scope))
  table.insert(parts, ("## %s\n"):format((scope:gsub("^.", string.upper))))
  table.insert(parts, markdown_table({ "Option", "Takes", "Default", "Meaning" }, lines))
end
return table.concat(parts, "\n")
