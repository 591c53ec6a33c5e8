-- Where messages go when nobody handles them: nginx's error log, or else standard error.
local native = require "kafmoon.native"
local text = require "kafmoon.text"

local log = {}

local RANKS = { off = 0, error = 1, warn = 2, info = 3, debug = 4 }
local WINDOW, LINES_PER_WINDOW, MOST_KINDS = 10, 3, 500

local ngx = rawget(_G, "ngx")
local NGINX_LEVELS = ngx
  and { error = ngx.ERR, warn = ngx.WARN, info = ngx.INFO, debug = ngx.DEBUG }

---The least important level that is written. nginx filters by its own `error_log` level instead.
log.level = (os.getenv("KAFMOON_LOG") or (ngx and "debug" or "warn")):lower()

---Outside nginx, writes one line. The REPL replaces it, to keep its prompt whole.
---@param line string
function log.output(line)
  io.stderr:write(line .. "\n")
end

---@type table<string, { since: number, written: integer, dropped: integer }>
local recent, kinds = {}, 0

-- Messages that differ only in their numbers count as one kind.
---@param message string
---@return integer? dropped how many of its kind went unwritten before it; nil to drop this one
local function admit(message)
  local key, now = message:sub(1, 200):gsub("%d+", ""), native.km_now()
  local kind = recent[key]
  if not kind then
    if kinds == MOST_KINDS then
      recent, kinds = {}, 0
    end
    kind = { since = now, written = 0, dropped = 0 }
    recent[key], kinds = kind, kinds + 1
  elseif now - kind.since >= WINDOW then
    kind.since, kind.written = now, 0
  end
  if kind.written == LINES_PER_WINDOW then
    kind.dropped = kind.dropped + 1
    return nil
  end
  local dropped = kind.dropped
  kind.written, kind.dropped = kind.written + 1, 0
  return dropped
end

---@param level "error"|"warn"|"info"|"debug"
---@param message string
---@param traceback? string
function log.write(level, message, traceback)
  if RANKS[level] > (RANKS[log.level] or RANKS.warn) then return end
  local dropped = admit(message)
  if not dropped then return end
  local line = text.printable(message)
  if dropped > 0 then line = ("%s (and %d more like it)"):format(line, dropped) end
  line = line .. (traceback or ""):gsub("[^\n\t]+", text.printable)
  if ngx then return ngx.log(NGINX_LEVELS[level], "kafmoon: ", line) end
  log.output("kafmoon: " .. level .. ": " .. line)
end

return log
