-- A list of like tables, as aligned columns.
local cells = require "kafmoon.display.cells"
local terminal = require "kafmoon.display.terminal"
local text = require "kafmoon.text"

local grid = {}

local GAP, NARROWEST, WIDEST_NESTED, MOST_COLUMNS = "  ", 12, 100, 24

---The columns that a list asks for, in order.
---@type table<table, string[]>
local chosen = setmetatable({}, { __mode = "k" })

---Has a list printed with these columns only. It stays a plain list.
---@generic T: table
---@param rows T
---@param names string[]
---@return T
function grid.with_columns(rows, names)
  chosen[rows] = names
  return rows
end

---@param rows table
---@return string[]?
function grid.columns_of(rows)
  return chosen[rows]
end

---@param rows table[]
---@return string[]? names nil unless the rows are alike enough for columns
local function find_columns(rows)
  local seen, filled = {}, 0
  for _, row in ipairs(rows) do
    if not cells.is_plain(row) then return nil end
    for name in next, row do
      if type(name) ~= "string" then return nil end
      seen[name], filled = true, filled + 1
    end
  end
  local names = cells.keys(seen)
  if #names == 0 or #names > MOST_COLUMNS or filled * 3 < #names * #rows then return nil end
  return names
end

---@param item any
---@return string?
local function list_item(item)
  if not cells.is_plain(item) then return (cells.scalar(item, nil, true)) end
  local first, second = item.key or item.topic, item.value or item.partition
  if #cells.keys(item) ~= 2 or type(first) ~= "string" or cells.is_plain(second) then return nil end
  if second == nil then return nil end
  return list_item(first) .. (item.key and "=" or "/") .. list_item(second)
end

---Replicas, headers and assignments read best without braces.
---@param value any
---@param name string
---@return string? nil if it is too bulky for a cell
---@return string? colour
local function cell_text(value, name)
  if value == nil then return "-", "dim" end
  if not cells.is_plain(value) then return cells.scalar(value, name, true) end
  if next(value) == nil then return "-", "dim" end
  if not cells.is_list(value) then return cells.inline(value, name, WIDEST_NESTED / 2) end
  local parts = {}
  for i, item in ipairs(value) do
    parts[i] = list_item(item)
    if not parts[i] then return nil end
  end
  return table.concat(parts, ",")
end

---@class kafmoon.GridColumn
---@field texts string[] the heading is at 0
---@field colours table<integer, string>
---@field width integer
---@field numeric boolean

---@param rows table[]
---@param name string
---@return kafmoon.GridColumn?
local function build_column(rows, name)
  local heading = text.printable(name)
  local column = { texts = { [0] = heading }, colours = { [0] = "bold" }, width = #heading }
  local numbers, others = 0, 0
  for i, row in ipairs(rows) do
    local shown, colour = cell_text(row[name], name)
    if not shown then return nil end
    column.texts[i], column.colours[i] = shown, colour
    column.width = math.max(column.width, terminal.width(shown))
    if colour == "cyan" then
      numbers = numbers + 1
    elseif shown ~= "-" then
      others = others + 1
    end
  end
  column.numeric = numbers > 0 and others == 0
  return column
end

---Narrows the widest columns of text until the rows fit.
---@param columns kafmoon.GridColumn[]
---@param room number
---@return boolean fits
local function squeeze(columns, room)
  local total = -#GAP
  for _, column in ipairs(columns) do
    if not column.numeric then column.width = math.min(column.width, room) end
    total = total + column.width + #GAP
  end
  while total > room do
    local widest
    for _, column in ipairs(columns) do
      local may_shrink = not column.numeric and column.width > NARROWEST
      if may_shrink and column.width > (widest and widest.width or 0) then widest = column end
    end
    if not widest then return false end
    widest.width, total = widest.width - 1, total - 1
  end
  return true
end

---@param rows table[]
---@param room number columns of the screen
---@param paint kafmoon.Paint
---@param insist? boolean even if the lines must wrap
---@return string[]? lines nil if the rows do not suit a grid
---@return boolean? cut
function grid.lines(rows, room, paint, insist)
  local columns, lines, any_cut = {}, {}, false
  for i, name in ipairs(chosen[rows] or find_columns(rows) or {}) do
    columns[i] = build_column(rows, name)
    if not columns[i] then return nil end
  end
  if #columns == 0 or not (squeeze(columns, room) or insist) then return nil end
  for row = 0, #rows do
    local parts = {}
    for i, column in ipairs(columns) do
      local shown, cut = terminal.fit(column.texts[row], column.width)
      local padding = (column.numeric or i < #columns) and column.width - terminal.width(shown) or 0
      shown, any_cut = paint(column.colours[row], shown), any_cut or cut
      parts[i] = column.numeric and (" "):rep(padding) .. shown or shown .. (" "):rep(padding)
    end
    lines[row + 1] = table.concat(parts, GAP)
  end
  return lines, any_cut
end

---@param counters any
---@param into table<string, number>
---@param prefix string
---@return boolean all are numbers, or tables of numbers
local function flatten(counters, into, prefix)
  if not cells.is_plain(counters) then return false end
  for name, value in next, counters do
    if type(name) ~= "string" then return false end
    if type(value) == "number" then
      into[prefix .. name] = value
    elseif prefix ~= "" or not flatten(value, into, name .. ".") then
      return false
    end
  end
  return true
end

---A map of sets of counters, as in `client:stats()`, with a column for each set.
---@param map table
---@return table[]? rows nil for any other table
function grid.side_by_side(map)
  local keys, rows, by_name, columns = cells.keys(map), {}, {}, { "counter" }
  if #keys < 2 or #keys > MOST_COLUMNS then return nil end
  for i, key in ipairs(keys) do
    local counters = {}
    if not flatten(rawget(map, key), counters, "") then return nil end
    columns[i + 1] = type(key) == "number" and "[" .. key .. "]" or tostring(key)
    for name, value in pairs(counters) do
      by_name[name] = by_name[name] or { counter = name }
      by_name[name][columns[i + 1]] = value
    end
  end
  for i, name in ipairs(cells.keys(by_name)) do
    rows[i] = by_name[name]
  end
  return rows[1] and grid.with_columns(rows, columns)
end

return grid
