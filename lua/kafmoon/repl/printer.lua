-- Prints results a screenful at a time, and keeps other output clear of the line being typed.
local errors = require "kafmoon.errors"
local log = require "kafmoon.log"
local render = require "kafmoon.display.render"
local terminal = require "kafmoon.display.terminal"
local text = require "kafmoon.text"

local FEWEST_LINES, SPARE_LINES = 10, 4

---@class kafmoon.Printer
---@field paint kafmoon.Paint
---@field editor? kafmoon.Editor
---@field lines string[] of the last result
---@field shown integer how many of them
local Printer = {}
Printer.__index = Printer

---@return kafmoon.Printer
function Printer.new()
  return setmetatable({ paint = terminal.painter(terminal.STDOUT), lines = {}, shown = 0 }, Printer)
end

---Has whatever tasks and callbacks print appear above the prompt.
---@param editor kafmoon.Editor
function Printer:share_screen_with(editor)
  self.editor = editor
  for _, writer in ipairs { { _G, "print" }, { io, "write" }, { log, "output" } } do
    local write = writer[1][writer[2]]
    writer[1][writer[2]] = function(...)
      editor:hide()
      return write(...)
    end
  end
end

---@param line string
function Printer:line(line)
  if self.editor then self.editor:hide() end
  io.stdout:write(line, "\n")
end

---@return number
function Printer.width()
  return terminal.size(terminal.STDOUT) or math.huge
end

---@param count? number a screenful by default
function Printer:more(count)
  local _, rows = terminal.size(terminal.STDOUT)
  local left = #self.lines - self.shown
  if not count then
    count = rows and math.max(rows - SPARE_LINES, FEWEST_LINES) or math.huge
    if left <= count + 1 then count = left end
  end
  for _ = 1, math.min(count, left) do
    self.shown = self.shown + 1
    self:line(self.lines[self.shown])
  end
  left = #self.lines - self.shown
  if left == 0 then return end
  local hint = "... %d more line%s: more() shows the next page, more(math.huge) the rest"
  self:line(self.paint("dim", hint:format(left, left == 1 and "" or "s")))
end

---@param lines string[]
function Printer:page(lines)
  self.lines, self.shown = lines, 0
  self:more()
end

---@param ... any
function Printer:values(...)
  local all, any_cut, count = {}, false, select("#", ...)
  while count > 1 and select(count, ...) == nil do
    count = count - 1
  end
  for i = 1, count do
    local lines, cut = render(select(i, ...), self.width(), self.paint)
    table.move(lines, 1, #lines, #all + 1, all)
    any_cut = any_cut or cut
  end
  self:page(#all == count and { table.concat(all, "  ") } or all)
  if any_cut then self:line(self.paint("dim", "... some text is cut: show(_) prints it whole")) end
end

---@param value any
function Printer:whole(value)
  for _, line in ipairs((render(value, math.huge, self.paint))) do
    self:line(line)
  end
end

---@param problem any
function Printer:error(problem)
  local own_words = type(problem) ~= "table" or getmetatable(problem)
  local _, message = pcall(tostring, problem)
  if not own_words then message = table.concat(render(problem, math.huge, terminal.plain), "; ") end
  if errors.is(problem) then rawset(_G, "_", problem) end
  io.stdout:flush()
  local paint = terminal.painter(terminal.STDERR)
  io.stderr:write(paint("red", "error: " .. text.printable(tostring(message))), "\n")
end

function Printer:interrupted()
  self:line(self.editor and self.editor.abandoned and "" or self.paint("dim", " interrupted"))
end

return Printer
