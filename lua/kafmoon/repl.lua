-- The prompt. docs/repl.md is its tour.
local Editor = require "kafmoon.repl.editor"
local History = require "kafmoon.repl.history"
local Printer = require "kafmoon.repl.printer"
local chunks = require "kafmoon.repl.chunks"
local completion = require "kafmoon.repl.completion"
local errors = require "kafmoon.errors"
local failure = require "kafmoon.console.failure"
local globals = require "kafmoon.console.globals"
local helpers = require "kafmoon.repl.helpers"
local native = require "kafmoon.native"
local options = require "kafmoon.options"
local runtime = require "kafmoon.runtime"
local terminal = require "kafmoon.display.terminal"

local PROMPT, CONTINUATION = "kafmoon> ", "     ... "

-- What newcomers type alone on a line.
local BARE_CALLS = {}
for name in ("help more exit quit topics groups nodes"):gmatch "%a+" do
  BARE_CALLS[name] = true
end

---@class kafmoon.Repl
---@field session kafmoon.console.Session
---@field printer kafmoon.Printer
---@field editor? kafmoon.Editor
---@field history? kafmoon.History
---@field interactive boolean
---@field next_line fun(): string?
---@field earlier string[] the lines so far of an entry that takes several
---@field failed boolean some entry has ended in an error
local Repl = {}
Repl.__index = Repl

---@param raised any
---@return boolean
local function is_interrupt(raised)
  return type(raised) == "string" and raised:find "interrupted!$" ~= nil
end

---@param prompt string
---@return string? line
function Repl:read_line(prompt)
  if self.editor then return self.editor:read(prompt) end
  if self.interactive then io.stdout:write(prompt) end
  io.stdout:flush()
  return self.next_line()
end

---@param source string
function Repl:remember(source)
  if not (self.editor and self.history) then return end
  self.editor:remember(source)
  self.history:add(source, _G)
end

---@param line? string
---@return string
function Repl:entry_so_far(line)
  local earlier = table.concat(self.earlier, "\n")
  return earlier .. (line and self.earlier[1] and "\n" or "") .. (line or "")
end

---Reads lines until they make up a statement or an expression.
---@return function|false|nil chunk false if there is nothing to run; nil at the end of input
function Repl:read_entry()
  self.earlier = {}
  local source = self:read_line(PROMPT)
  if not source then return nil end
  source = source:gsub("^\239\187\191", "")
  if not source:find "%S" then return false end
  local word = source:match "^%s*(%a+)%s*$"
  local bare = BARE_CALLS[word] and type(_G[word]) == "function"
  local chunk, problem, unfinished = chunks.compile(bare and word .. "()" or source)
  while unfinished do
    table.insert(self.earlier, source)
    source = self:read_line(CONTINUATION)
    if not source then break end
    -- Compiling a long table again after each of its lines would take quadratic time.
    if not source:find "[,{(]%s*$" or source:find "%-%-" then
      chunk, problem, unfinished = chunks.compile(self:entry_so_far(source))
    end
  end
  source = self:entry_so_far(source)
  self:remember(source)
  if problem then self:report(problem) end
  return chunk or false
end

---@param problem any
function Repl:report(problem)
  self.failed = true
  self.printer:error(problem)
end

---@param returned boolean
---@param ... any
function Repl:conclude(returned, ...)
  local first, second = ...
  if not returned then
    if is_interrupt(first) then error(first, 0) end
    return self:report(first)
  end
  if first == nil and errors.is(second) then return self:report(second) end
  if select("#", ...) == 0 then return end
  rawset(_G, "_", first)
  self.failed = self.failed or errors.is(second)
  self.printer:values(...)
end

---@return boolean more
function Repl:step()
  local chunk = runtime.shield(self.read_entry, self)
  if chunk then self:conclude(xpcall(chunk, chunks.explain)) end
  if not self.interactive then io.stdout:flush() end
  return chunk ~= nil and (self.interactive or native.km_output_closed(terminal.STDOUT) == 0)
end

function Repl:open_editor()
  self.editor = Editor.new(function(before_cursor)
    completion.apply(self.editor, self.printer, self.session, self:entry_so_far(before_cursor))
  end)
  if not self.editor then
    return failure.say "no line editing: install libedit (the Debian package libedit2)"
  end
  local secrets = {}
  for name, value in pairs(self.session.options) do
    if options.by_name[name].secret and type(value) == "string" then
      table.insert(secrets, value)
    end
  end
  self.history = History.new(secrets)
  for _, entry in ipairs(self.history:load()) do
    self.editor:remember(entry)
  end
  self.printer:share_screen_with(self.editor)
end

function Repl:greet()
  local session, paint = self.session, self.printer.paint
  local view, err = session:metadata {}
  local where = session.cluster and "a mock cluster" or "the cluster"
  local address = session:client().settings.bootstrap[1].text
  local title = paint("bold", "kafmoon " .. require "kafmoon.version")
  if view then
    local count = #view.brokers
    print(
      ("%s on %s at %s, %d broker%s"):format(title, where, address, count, count == 1 and "" or "s")
    )
  else
    print(title)
    self.printer:error(err)
  end
  local first = session.cluster and 'producer:send("demo", "key", "hello") and tail("demo")'
  print(
    paint(
      "dim",
      ("Try %s, or help().\nTab completes. Ctrl-D leaves."):format(first or "topics(), nodes()")
    )
  )
end

function Repl:take_leave()
  local pending = tonumber(native.km_this_process().undelivered)
  print()
  if pending > 0 then
    print(("flushing %d record%s"):format(pending, pending == 1 and "" or "s"))
  end
end

function Repl:leave_on_signals()
  for _, name in ipairs { "TERM", "HUP" } do
    runtime.on_signal(name, function()
      if self.editor then self.editor:close() end
      runtime.spawn(os.exit, 0) -- the exit would wait for a callback to return
    end)
  end
end

---@param session kafmoon.console.Session
---@return integer status
return function(session)
  session:client()
  globals.install(session)
  native.km_signal_ignore_pipe()
  local self = setmetatable({
    session = session,
    printer = Printer.new(),
    interactive = terminal.size(terminal.STDIN) ~= nil,
    next_line = runtime.lines(io.stdin),
    failed = false,
  }, Repl)
  helpers.install(session, self.printer)
  self:leave_on_signals()
  native.km_signal_keep_interrupt()
  if self.interactive then
    if terminal.size(terminal.STDOUT) then self:open_editor() end
    pcall(self.greet, self)
  end
  repeat
    native.km_signal_keep_interrupt()
    local returned, more = pcall(self.step, self)
    if not returned and is_interrupt(more) then
      if not self.interactive then error(more, 0) end
      self.printer:interrupted()
    elseif not returned then
      self:report(more)
      more = self.interactive
    end
  until not more
  if self.interactive then self:take_leave() end
  return (self.failed and not self.interactive) and failure.FAILED or 0
end
