-- Any value as lines for a person to read.
local Record = require "kafmoon.batch.record"
local cells = require "kafmoon.display.cells"
local grid = require "kafmoon.display.grid"
local terminal = require "kafmoon.display.terminal"

local INDENT, DEEPEST, WIDEST_INLINE, STRING_LINES = "  ", 12, 100, 4

---@class kafmoon.Renderer
---@field lines string[]
---@field width number of the screen; nothing is cut if it is infinite
---@field paint kafmoon.Paint
---@field cut boolean
---@field places table<table, string> where each table was first shown
local Renderer = {}
Renderer.__index = Renderer

---Records, and lists and batches of them, as plain tables.
---@param value any
---@return any
local function unwrap(value)
  if getmetatable(value) == Record then return value:to_table() end
  if type(value) ~= "table" or getmetatable(rawget(value, 1)) ~= Record then return value end
  local list = {}
  for i, item in ipairs(value) do
    list[i] = getmetatable(item) == Record and item:to_table() or item
  end
  return list
end

---@param head string
---@param shown string
---@param colour? string
function Renderer:add(head, shown, colour)
  local fitted, cut = terminal.fit(shown, self.width * STRING_LINES - #head)
  self.lines[#self.lines + 1], self.cut = head .. self.paint(colour, fitted), self.cut or cut
end

---@param value any
---@param name any
---@param room number
---@return string? shown nil if it needs lines of its own
---@return string? colour
function Renderer:one_line(value, name, room)
  if not cells.is_plain(value) then return cells.scalar(value, name) end
  if grid.columns_of(value) or cells.is_plain(rawget(value, 1)) then return nil end
  return cells.inline(value, name, math.min(room, WIDEST_INLINE) - 4, 1)
end

---@param value table
---@param indent string
---@param place string
function Renderer:fields(value, indent, place)
  local keys, labels, widest = cells.keys(value), {}, 0
  for i, key in ipairs(keys) do
    labels[i] = cells.label(key)
    widest = math.max(widest, math.min(#labels[i], 40))
  end
  local nested = {}
  for i, key in ipairs(keys) do
    local item = unwrap(rawget(value, key))
    local head = indent .. labels[i] .. (" "):rep(widest - #labels[i]) .. "  "
    local shown, colour = self:one_line(item, key, self.width - #head)
    if shown then
      self:add(head, shown, colour)
    elseif type(key) == "string" then
      nested[#nested + 1] = { labels[i], item }
    else
      self:section(labels[i], item, indent, place)
    end
  end
  for _, entry in ipairs(nested) do
    self:section(entry[1], entry[2], indent, place)
  end
end

---@param label string
---@param value table
---@param indent string
---@param outer string
function Renderer:section(label, value, indent, outer)
  if self.places[value] then
    self:add(indent .. label .. "  ", "(the same as " .. self.places[value] .. ")", "dim")
  elseif #indent >= DEEPEST * #INDENT then
    self:add(indent .. label .. "  ", "{ ... }", "dim")
  else
    self:add(indent, label, "bold")
    self:block(value, indent .. INDENT, outer .. (label:find "^%[" and "" or ".") .. label)
  end
end

---@param value table
---@param indent string
---@param place string
function Renderer:block(value, indent, place)
  self.places[value] = place
  local rows = cells.is_list(value) and value or grid.side_by_side(value)
  local lines, cut
  if rows then
    lines, cut = grid.lines(rows, self.width - #indent, self.paint, grid.columns_of(value) ~= nil)
  end
  if not lines then return self:fields(value, indent, place) end
  for _, line in ipairs(lines) do
    self.lines[#self.lines + 1] = indent .. line
  end
  self.cut = self.cut or cut or false
end

---@param value any
---@param width number
---@param paint kafmoon.Paint
---@return string[] lines
---@return boolean cut whether some text was shortened
return function(value, width, paint)
  local self =
    setmetatable({ lines = {}, width = width, paint = paint, cut = false, places = {} }, Renderer)
  value = unwrap(value)
  local shown, colour = self:one_line(value, nil, width)
  if shown then
    self:add("", shown, colour)
  else
    self:block(value, "", "_")
  end
  return self.lines, self.cut
end
