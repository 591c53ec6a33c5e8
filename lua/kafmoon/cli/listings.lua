-- `kafmoon topics`, `groups` and `nodes`.
local output = require "kafmoon.cli.output"
local views = require "kafmoon.console.views"

local DETAILS = { topics = views.partitions, groups = views.lag }

---@param session kafmoon.console.Session
---@param arguments table
return function(session, arguments)
  local command, name = arguments.command, arguments.name
  local view = name and DETAILS[command] or views[command]
  output.show(session.quietly(view, session, name or arguments.internal), arguments.json)
end
