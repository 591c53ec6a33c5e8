-- Signal handlers for scripts, and Ctrl-C.
local loop = require "kafmoon.runtime.loop"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local scheduler = require "kafmoon.runtime.scheduler"

local signals = {
  ---Ctrl-C came while kafmoon's own code ran, and has yet to be raised in the script.
  interrupted = false,
}

local NUMBERS =
  { HUP = 1, INT = 2, QUIT = 3, USR1 = 10, USR2 = 12, TERM = 15, CONT = 18, WINCH = 28 }

---@type table<integer, { fn: function, name: string }[]>
local handlers = {}
local receiver = { passive = true, id = 0 }

---@param event any
function receiver.on_signal(_, event)
  local list = handlers[event.code] or {}
  if event.code == NUMBERS.INT and #list == 0 then signals.interrupted = true end
  for _, handler in ipairs(list) do
    scheduler.callback(handler.fn, handler.name)
  end
end

---@return boolean
function signals.any_caught()
  return next(handlers) ~= nil
end

---Sets up a new loop. A forked child keeps its parent's handlers.
function signals.attach()
  loop.register(receiver)
  native.km_signal_guard_interrupt(loop.pointer, receiver.id)
  for number in pairs(handlers) do
    native.km_signal_catch(loop.pointer, receiver.id, number, true)
  end
end

---Runs `fn(name)` as a callback whenever the signal comes, in place of its usual effect.
---@param name string such as "TERM"
---@param fn fun(name: string)
---@return function? remove
---@return kafmoon.Error?
function signals.on_signal(name, fn)
  misuse.check("the signal's name", name, "string")
  misuse.check("the signal's handler", fn, "function")
  if scheduler.host.name == "nginx" then
    misuse.raise("nginx owns a worker's signals; use ngx.worker.exiting() to notice a quit")
  end
  local short = name:upper():gsub("^SIG", "")
  local number = NUMBERS[short] or misuse.unknown("signal", name, NUMBERS)
  local started, err = scheduler.start()
  if not started then return nil, err end
  local handler = { fn = fn, name = short }
  handlers[number] = handlers[number] or {}
  table.insert(handlers[number], handler)
  native.km_signal_catch(loop.pointer, receiver.id, number, true)
  return function()
    local list = handlers[number] or {}
    for i = #list, 1, -1 do
      if list[i] == handler then table.remove(list, i) end
    end
    if #list > 0 or not scheduler.start() then return end
    handlers[number] = nil
    native.km_signal_catch(loop.pointer, receiver.id, number, false)
  end
end

return signals
