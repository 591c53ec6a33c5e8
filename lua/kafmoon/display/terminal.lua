-- Whether a stream is a terminal, how large it is, and its colours.
local ffi = require "ffi"
local native = require "kafmoon.native"

local terminal = { STDIN = 0, STDOUT = 1, STDERR = 2 }

-- libedit and the widths of characters need it. Lua's own string functions ignore the locale.
os.setlocale("C.UTF-8", "ctype")

local COLOURS = { bold = 1, dim = 2, red = 31, green = 32, yellow = 33, magenta = 35, cyan = 36 }
local UNLIMITED = 2 ^ 31 - 1

local first, second = ffi.new "int[1]", ffi.new "int[1]"

---@param fd integer
---@return integer? columns nil if it is not a terminal
---@return integer? rows
function terminal.size(fd)
  if native.km_terminal_size(fd, first, second) == 0 then return nil end
  return first[0] > 0 and first[0] or 80, second[0] > 0 and second[0] or 24
end

---@alias kafmoon.Paint fun(colour: string?, text: string): string

---@type kafmoon.Paint
function terminal.plain(_, text)
  return text
end

---@type kafmoon.Paint
local function coloured(colour, text)
  return colour and text ~= "" and ("\27[%dm%s\27[0m"):format(COLOURS[colour], text) or text
end

---@param fd integer
---@return kafmoon.Paint
function terminal.painter(fd)
  local wanted = (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
  return wanted and terminal.size(fd) and coloured or terminal.plain
end

---@param text string without escape sequences
---@return integer columns
function terminal.width(text)
  if not text:find "[\128-\255]" then return #text end
  return native.km_text_width(text, #text, UNLIMITED, first)
end

---The text, ending in an ellipsis if it had to be cut to fit.
---@param text string
---@param columns number
---@return string
---@return boolean cut
function terminal.fit(text, columns)
  if #text <= columns then return text, false end
  native.km_text_width(text, #text, columns, first)
  if first[0] == #text then return text, false end
  native.km_text_width(text, #text, columns - 1, first)
  return text:sub(1, first[0]) .. "…", true
end

return terminal
