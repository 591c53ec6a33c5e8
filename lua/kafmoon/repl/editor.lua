-- Edits a line with libedit while the loop runs. src/console/api.h says how.
local ffi = require "ffi"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"
local terminal = require "kafmoon.display.terminal"

-- From histedit.h.
ffi.cdef [[
  typedef struct { const char *buffer, *cursor, *last; } kafmoon_line_info;
  typedef struct { int number; const char *text; } kafmoon_history_event;
  void *el_init(const char *name, void *input, void *output, void *errors);
  const char *el_gets(void *editline, int *count);
  int el_set(void *editline, int operation, ...);
  int el_source(void *editline, const char *file);
  void el_resize(void *editline);
  const kafmoon_line_info *el_line(void *editline);
  int el_insertstr(void *editline, const char *text);
  void el_deletestr(void *editline, int count);
  void *history_init(void);
  int history(void *history, kafmoon_history_event *event, int operation, ...);
  ptrdiff_t kafmoon_read(int fd, void *into, size_t size) asm("read");
]]
local EL_EDITOR, EL_BIND, EL_SETTY, EL_ADDFN, EL_HIST, EL_GETCFN = 2, 4, 8, 9, 10, 13
local EL_PREP_TERM, EL_REFRESH, EL_PROMPT = 16, 20, 0
local H_SETSIZE, H_ENTER, H_SETUNIQUE = 1, 10, 20
local CC_REFRESH, END_SEARCH = 4, 7 -- Ctrl-G

local HISTORY_ENTRIES = 2000
local BINDINGS = {
  { "^I", "kafmoon-complete" },
  { "^R", "em-inc-search-prev" },
  { "^W", "ed-delete-prev-word" },
  { "\\e[3~", "ed-delete-next-char" },
  { "\\e[1~", "ed-move-to-beg" },
  { "\\e[4~", "ed-move-to-end" },
  { "\\e[1;5D", "ed-prev-word" },
  { "\\e[1;5C", "em-next-word" },
}

---@class kafmoon.Editor
---@field library any
---@field editline ffi.cdata*
---@field history ffi.cdata*
---@field on_tab fun(before_cursor: string)
---@field prompt? string set while a line is being edited
---@field abandoned? boolean the last line ended in Ctrl-C
---@field hidden boolean other output has taken the line's place
local Editor = {}
Editor.__index = Editor

local event, byte = ffi.new "kafmoon_history_event", ffi.new "uint8_t[1]"

---@param number integer
---@return ffi.cdata*
local function int(number)
  return ffi.new("int", number)
end

---@param on_tab fun(before_cursor: string)
---@return kafmoon.Editor? editor nil if libedit is not installed
function Editor.new(on_tab)
  local found, library = pcall(ffi.load, "libedit.so.2") -- Debian's number for it
  if not found then
    found, library = pcall(ffi.load, "libedit.so.0")
  end
  if not found then return nil end
  local editline = library.el_init("kafmoon", io.stdin, io.stdout, io.stderr)
  local history, callbacks = library.history_init(), native.km_editor_get_callbacks()
  library.history(history, event, H_SETSIZE, int(HISTORY_ENTRIES))
  library.history(history, event, H_SETUNIQUE, int(1))
  library.el_set(editline, EL_HIST, ffi.cast("void *", library.history), history)
  library.el_set(editline, EL_EDITOR, "emacs")
  library.el_set(editline, EL_PROMPT, callbacks.prompt)
  library.el_set(editline, EL_GETCFN, callbacks.read_character)
  library.el_set(editline, EL_ADDFN, "kafmoon-complete", "Complete a name", callbacks.on_key)
  -- Otherwise the terminal echoes Ctrl-C wherever the cursor is.
  library.el_set(editline, EL_SETTY, "-d", "-echoctl", nil)
  for _, binding in ipairs(BINDINGS) do
    library.el_set(editline, EL_BIND, binding[1], binding[2], nil)
  end
  library.el_source(editline, nil) -- ~/.editrc, whose `bind -v` unbinds Tab
  library.el_set(editline, EL_BIND, BINDINGS[1][1], BINDINGS[1][2], nil)

  local self = { library = library, editline = editline, history = history, on_tab = on_tab }
  setmetatable(self, Editor).hidden = false
  runtime.on_signal("WINCH", function()
    self:hide()
    library.el_resize(editline)
  end)
  runtime.on_signal("CONT", function()
    self:retake_terminal()
  end)
  return self
end

---After Ctrl-Z the shell has had the terminal, and set it up its own way.
function Editor:retake_terminal()
  if not self.prompt then return end
  self.library.el_set(self.editline, EL_PREP_TERM, int(0))
  self.library.el_set(self.editline, EL_PREP_TERM, int(1))
  self.hidden = true
  self:reveal()
end

---Gives the terminal back in the middle of a line.
function Editor:close()
  self:hide()
  self.library.el_set(self.editline, EL_PREP_TERM, int(0))
  self.prompt = nil
end

---@param entry string
function Editor:remember(entry)
  self.library.history(self.history, event, H_ENTER, entry)
end

---@return string before_cursor
---@return string after_cursor
function Editor:text()
  local line = self.library.el_line(self.editline)
  return ffi.string(line.buffer, line.cursor - line.buffer),
    ffi.string(line.cursor, line.last - line.cursor)
end

---@param count integer characters before the cursor
---@param replacement string
function Editor:replace(count, replacement)
  self.library.el_deletestr(self.editline, count)
  self.library.el_insertstr(self.editline, replacement)
end

---@param shown string
---@return integer rows below the first on which the text ends
local function rows_taken(shown)
  local rows, columns = -1, terminal.size(terminal.STDOUT) or 80
  for line in (shown .. "\n"):gmatch "(.-)\n" do
    rows = rows + 1 + math.floor(terminal.width(line) / columns)
  end
  return rows
end

---Takes the line off the screen so that something else can be printed. It comes back by itself.
function Editor:hide()
  if not self.prompt or self.hidden then return end
  local rows = rows_taken(self.prompt .. self:text())
  io.stdout:write(rows > 0 and ("\27[%dA"):format(rows) or "", "\r\27[J")
  io.stdout:flush()
  self.hidden = true
  runtime.defer(self.reveal, self)
end

function Editor:reveal()
  if self.prompt and self.hidden then self.library.el_set(self.editline, EL_REFRESH) end
  self.hidden = false
end

---One byte at a time, so that what is typed ahead stays for whoever reads next.
---@return integer byte -1 at the end
local function next_byte()
  if not runtime.wait_readable(terminal.STDIN) then return -1 end
  return ffi.C.kafmoon_read(terminal.STDIN, byte, 1) == 1 and byte[0] or -1
end

---@param status integer
function Editor:serve(status)
  while status ~= native.KM_EDITOR_DONE do
    local answer = CC_REFRESH
    if status == native.KM_EDITOR_INPUT then
      answer = next_byte()
    else
      self.on_tab((self:text()))
    end
    self:reveal()
    status = native.km_editor_resume(answer)
  end
end

---Raises on Ctrl-C.
---@param prompt string
---@return string? line nil at the end of input
function Editor:read(prompt)
  self.prompt = prompt
  local read_line = ffi.cast("void *", self.library.el_gets)
  local ok, raised =
    pcall(self.serve, self, native.km_editor_start(read_line, self.editline, prompt))
  if not ok then
    if select(2, self:text()):find "\n%a%a%a[:?]" then native.km_editor_resume(END_SEARCH) end
    local before, after = self:text()
    self:hide()
    repeat
    until native.km_editor_resume(-1) == native.KM_EDITOR_DONE
    io.stdout:write("\r\27[J", prompt, before, after, "^C")
  end
  self.prompt, self.hidden, self.abandoned = nil, false, not ok
  if not ok then error(raised, 0) end
  local line = native.km_editor_line()
  return line ~= nil and ffi.string(line):gsub("\r?\n$", "") or nil
end

return Editor
