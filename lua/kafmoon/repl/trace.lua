-- `trace(true)`: a line for each change of state, request, response, retry and throttle.
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"

---@param info table
---@return string
local function broker(info)
  return info.node and info.node >= 0 and "node " .. info.node or info.address or "-"
end

---@param info table
---@return string
local function call(info)
  return ("#%d %s%s"):format(info.id, info.api, info.version and " v" .. info.version or "")
end

---@param seconds number
---@return string
local function duration(seconds)
  return seconds < 1 and ("%.1f ms"):format(seconds * 1000) or ("%.2f s"):format(seconds)
end

---Each gives the line's text, and its colour.
---@type table<string, fun(info: table): string, string?>
local EVENTS = {}

function EVENTS.state(info)
  local line = ("   %s -> %s"):format(info.previous, info.state)
  if not info.error or info.error.deliberate then return line, "magenta" end
  return line .. "  " .. info.error, "red"
end

function EVENTS.sent(info)
  local attempt = info.attempt > 1 and ", attempt " .. info.attempt or ""
  return ("-> %s, %d B%s"):format(call(info), info.bytes, attempt)
end

function EVENTS.response(info)
  local line = ("<- %s, %d B in %s"):format(call(info), info.bytes or 0, duration(info.seconds))
  if not info.error then return line, "green" end
  return line .. "  " .. info.error, info.error.name == "CANCELLED" and "dim" or "red"
end

function EVENTS.retry(info)
  local place = info.topic
    and " of " .. info.topic .. (info.partition and "/" .. info.partition or "")
  local line = "   retry %s%s in %s after %s"
  return line:format(info.api, place or "", duration(info.delay or 0), info.error.name), "yellow"
end

function EVENTS.throttle(info)
  return ("   throttled for %s after %s"):format(duration(info.seconds), info.api), "yellow"
end

---@param client kafmoon.Client
---@param printer kafmoon.Printer
---@return fun(on?: boolean)
return function(client, printer)
  local removers = {}
  return function(on)
    misuse.check("trace's argument", on, "boolean?")
    while removers[1] do
      table.remove(removers)()
    end
    local started = runtime.now()
    for event, describe in pairs(on ~= false and EVENTS or {}) do
      removers[#removers + 1] = client:on(event, function(info)
        local line, colour = describe(info)
        local head = ("%8.3f  %-7s "):format(runtime.now() - started, broker(info))
        printer:line(printer.paint("dim", head) .. printer.paint(colour, line))
      end)
    end
  end
end
