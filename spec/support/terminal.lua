-- A real terminal with a shell in it, driven through a tmux server of this run's own.
local command = require "spec.support.command"
local eventually = require "spec.support.eventually"
local List = require "pl.List"
local path = require "pl.path"
local process = require "spec.support.process"

local Terminal = {}
Terminal.__index = Terminal

local socket
local count = 0

local function tmux(...)
  if not socket then
    socket = process.temporary_path ".tmux"
    process.spawn(
      { "tmux", "-u", "-f", "/dev/null", "-S", socket, "-D" },
      { env = { TMUX = false } }
    )
    eventually(function()
      return path.exists(socket)
    end)
  end
  return process.output { "tmux", "-u", "-S", socket, ... }
end

-- Takes `env`, `columns` and `rows`. Its `home` is a new folder.
function Terminal.open(options)
  options, count = options or {}, count + 1
  local self = setmetatable({ name = "t" .. count, home = process.temporary_directory() }, Terminal)
  local shell, env = List { "env" }, command.environment(options.env)
  env.HOME, env.PS1, env.LANG = self.home, "$ ", "C.UTF-8"
  env.PATH, env.XDG_STATE_HOME = command.folder() .. ":" .. os.getenv "PATH", false
  env.KAFMOON_HISTORY = env.KAFMOON_HISTORY or false
  for name, value in pairs(env) do
    shell:insert(value and #shell + 1 or 2, value and name .. "=" .. value or "--unset=" .. name)
  end
  shell:extend { "bash", "--norc", "--noprofile" }
  local columns, rows = options.columns or 100, options.rows or 40
  tmux("new-session", "-d", "-s", self.name, "-x", columns, "-y", rows, unpack(shell))
  self:await "%$$"
  return self
end

-- Everything shown so far, with wrapped lines joined; with `colours`, its escape sequences too.
function Terminal:screen(colours)
  local shown = tmux("capture-pane", "-t", self.name, colours and "-pJe" or "-pJ", "-S", "-")
  return (shown:gsub(" +\n", "\n"):gsub("%s+$", ""))
end

function Terminal:await(pattern)
  return eventually(function()
    local screen = self:screen()
    return screen:find(pattern) and screen, ("no %q in:\n%s"):format(pattern, screen)
  end)
end

-- Waits until the last line is exactly this.
function Terminal:await_line(line)
  return self:await("%f[^\n%z]" .. line:gsub("%p", "%%%0") .. "$")
end

function Terminal:type(text)
  tmux("send-keys", "-t", self.name, "-l", "--", (text:gsub(";$", "\\;")))
end

-- Keys by their names in tmux, such as "C-c" and "Up".
function Terminal:press(...)
  tmux("send-keys", "-t", self.name, ...)
end

function Terminal:resize(columns, rows)
  tmux("resize-window", "-t", self.name, "-x", columns, "-y", rows)
end

local function prompts(screen)
  return select(2, ("\n" .. screen):gsub("\nkafmoon>", ""))
end

-- Enters lines at kafmoon's prompt, waits for the next prompt, and returns what came between.
function Terminal:ask(entry)
  local before = self:await_line "kafmoon>"
  self:type(entry .. "\n")
  local screen = eventually(function()
    local now = self:screen()
    return prompts(now) > prompts(before) and now:find "\nkafmoon>$" and now, now
  end)
  local last_line = entry:match "[^\n]*$":match "^%s*(.-)%s*$"
  local _, echoed = screen:find(last_line .. "\n", #before, true)
  return (screen:sub(assert(echoed, screen) + 1):gsub("\n?kafmoon>$", ""))
end

-- Starts the prompt, as `kafmoon ARGUMENTS`.
function Terminal:start(arguments)
  self:type("kafmoon " .. arguments .. "; echo status $?\n")
  self:await_line "kafmoon>"
  return self
end

-- Leaves the prompt with Ctrl-D, and returns its exit status.
function Terminal:leave()
  self:await_line "kafmoon>"
  self:press "C-d"
  return tonumber(self:await("status %d+\n%$$"):match "status (%d+)\n%$$")
end

function Terminal:close()
  tmux("kill-session", "-t", self.name)
end

return Terminal
