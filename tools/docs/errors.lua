-- The text of docs/errors.md.
local errors = require "kafmoon.errors"
local markdown_table = require "tools.docs.markdown_table"
local notes = require "kafmoon.error_notes"
local tablex = require "pl.tablex"

local PAGE = [[
<!-- Written by `make docs` from tools/docs/errors.lua and the tables in lua/kafmoon/. -->
# Errors

A call that fails returns `nil, err`, and a callback gets `err` last. A call that is wrong whatever
the cluster does, such as one with an unknown option, raises at your line.

```lua
local ack, err = producer:send_sync("orders", key, value)
if not ack and err.maybe_applied then print("it may have been written: " .. err) end
```

An error works with `tostring`, `..`, `assert` and `ngx.log`. `kafka.errors` holds each kind by code
and by name, as in `kafka.errors[6].name` and `kafka.errors.TIMED_OUT.retriable`.

| Field | Meaning |
| --- | --- |
| `name`, `code` | From the tables below. A code that is not in them is named `ERROR_<code>`. |
| `message` | What failed, at which broker and stage, and the root cause. |
| `retriable` | Trying again may succeed. |
| `maybe_applied` | The broker may have carried it out, so trying again may do it twice. |
| `abortable` | The transaction must be aborted. |
| `fatal` | Trying again cannot help until something is put right. |
| `cause` | The error behind this one, if there is one. |
| `node`, `topic`, `partition`, `offset` | Where they apply. |

## kafmoon's own errors

%s
## Kafka's errors

%s]]

local own, kafkas = {}, {}
for code, kind in pairs(errors.kinds) do
  if type(code) == "number" then table.insert(code <= -100 and own or kafkas, kind) end
end

---@param kinds kafmoon.ErrorKind[]
---@param direction 1|-1
---@return string
local function kinds_table(kinds, direction)
  table.sort(kinds, function(a, b)
    return a.code * direction < b.code * direction
  end)
  local lines = tablex.imap(function(kind)
    local retriable = kind.retriable and "yes" or ""
    local meaning = kind.description or notes[kind.name] or error("no note on " .. kind.name)
    return { kind.code, "`" .. kind.name .. "`", retriable, meaning }
  end, kinds)
  return markdown_table({ "Code", "Name", "Retriable", "Meaning" }, lines)
end

return PAGE:format(kinds_table(own, -1), kinds_table(kafkas, 1))
