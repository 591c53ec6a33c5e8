-- The short functions that the prompt adds to the globals. help/calls.lua describes each.
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"
local trace = require "kafmoon.repl.trace"
local views = require "kafmoon.console.views"

local helpers = {}

local DEFAULT_TAIL = 10

---@param returned boolean
---@param result any
---@return any
---@return kafmoon.Error?
local function as_library_call(returned, result)
  if returned then return result end
  if errors.is(result) and result.name ~= "CANCELLED" then return nil, result end
  error(result, 0)
end

---@param what string
---@param count any
local function check_count(what, count)
  misuse.check(what, count, "number?")
  if count and (count < 0 or count ~= math.floor(count)) then
    misuse.raise("%s must be a whole number, 0 or more", what)
  end
end

---@param session kafmoon.console.Session
---@param printer kafmoon.Printer
function helpers.install(session, printer)
  local function view(fn, ...)
    return as_library_call(pcall(session.quietly, fn, session, ...))
  end
  local functions = { trace = trace(session:client(), printer), exit = os.exit, quit = os.exit }

  function functions.topics(name)
    misuse.check("the topic", name, "string?")
    return view(name and views.partitions or views.topics, name)
  end

  function functions.groups()
    return view(views.groups)
  end

  function functions.nodes()
    return view(views.nodes)
  end

  function functions.lag(group)
    misuse.check("the group", group, "string")
    return view(views.lag, group)
  end

  function functions.tail(topic, count)
    misuse.check("the topic", topic, "string")
    check_count("the number of records", count)
    -- What was sent a moment ago should be there. Unlike a flush, this reports no failure twice.
    for child in pairs(session:client().children) do
      local producer = child.kind == "producer" and child --[[@as any]]
      if producer then producer:settled(producer:checkpoint(), runtime.now() + 1) end
    end
    return view(views.tail, topic, count or DEFAULT_TAIL)
  end

  function functions.help(...)
    printer:page(require("kafmoon.repl.help").lines(printer.width(), printer.paint, ...))
  end

  function functions.more(count)
    check_count("the number of lines", count)
    printer:more(count)
  end

  function functions.show(value)
    printer:whole(value)
  end

  for name, fn in pairs(functions) do
    rawset(_G, name, fn)
  end
end

return helpers
