-- Child processes and scratch files, none of which outlive the run.
local eventually = require "spec.support.eventually"
local ffi = require "ffi"
local files = require "spec.support.files"
local lfs = require "lfs"
local List = require "pl.List"

-- The aliases keep these apart from whatever the code under test declares.
ffi.cdef [[
  int spec_spawn(int *pid, const char *file, void *actions, void *attributes, const char **argv,
                 char **environment) asm("posix_spawnp");
  int spec_waitpid(int pid, int *status, int options) asm("waitpid");
  int spec_kill(int pid, int signal) asm("kill");
  int spec_mkfifo(const char *path, unsigned mode) asm("mkfifo");
  char *spec_mkdtemp(char *pattern) asm("mkdtemp");
  extern char **spec_environ asm("environ");
]]
local C = ffi.C

local WNOHANG = 1
local SIGNALS =
  { HUP = 1, INT = 2, QUIT = 3, KILL = 9, USR1 = 10, USR2 = 12, TERM = 15, CONT = 18, STOP = 19 }

local REDIRECT = [[i=$1 o=$2 e=$3; shift 3; exec "$@" >>"$o" 2>>"$e" <"$i"]]

-- Its input closes when the run ends, even by SIGKILL.
local JANITOR = [[
  cat
  for marker in "$1"/*.group; do kill -s KILL -- "-$(basename "$marker" .group)"; done
  rm -rf "$1" || { sleep 1; rm -rf "$1"; }
]]

local process = {}

-- Starts a program as the leader of a new process group, and returns its pid.
local function launch(argv, options, stdin, stdout, stderr)
  local words = List { "setsid", "sh", "-c", REDIRECT, "sh", stdin, stdout, stderr }
  words:extend { "env", "--default-signal", "--unset=LD_PRELOAD" }
  words:append("--chdir=" .. (options.cwd or "."))
  local assignments = {}
  for name, value in pairs(options.env or {}) do
    table.insert(
      value and assignments or words,
      value and name .. "=" .. value or "--unset=" .. name
    )
  end
  words = words:extend(assignments):extend(argv):map(tostring)
  local pid, vector = ffi.new "int[1]", ffi.new("const char *[?]", #words + 1)
  for i, word in ipairs(words) do
    vector[i - 1] = word
  end
  local status = C.spec_spawn(pid, words[1], nil, nil, vector, C.spec_environ)
  assert(status == 0, "cannot start " .. table.concat(words, " "))
  return pid[0]
end

local function make_pipe(path)
  assert(C.spec_mkfifo(path, tonumber("600", 8)) == 0, "cannot create " .. path)
  return path
end

-- Waits for the reader. The handle is a reader too, so that writing never raises SIGPIPE.
local function open_pipe(path)
  local rendezvous = assert(io.open(path, "we"))
  local pipe = assert(io.open(path, "r+e"))
  rendezvous:close()
  pipe:setvbuf "no"
  return pipe
end

local scratch
local scratch_count = 0

-- A fresh path for a scratch file, whose name ends in `suffix`.
function process.temporary_path(suffix)
  if not scratch then
    local pattern = (os.getenv "TMPDIR" or "/tmp") .. "/kafmoon-XXXXXX"
    local buffer = ffi.new("char[?]", #pattern + 1, pattern)
    assert(C.spec_mkdtemp(buffer) ~= nil, "cannot create " .. pattern)
    scratch = ffi.string(buffer)
    local pipe = make_pipe(scratch .. "/janitor")
    launch({ "sh", "-c", JANITOR, "sh", scratch }, {}, pipe, "/dev/null", "/dev/null")
    process.janitor = open_pipe(pipe)
    -- nginx's workers, and the install specs, run as another user.
    process.run { "chmod", "755", scratch }
  end
  scratch_count = scratch_count + 1
  return ("%s/%d%s"):format(scratch, scratch_count, suffix or "")
end

function process.temporary_file(contents, suffix)
  return files.write(process.temporary_path(suffix), contents)
end

function process.temporary_directory()
  local path = process.temporary_path()
  assert(lfs.mkdir(path))
  return path
end

local Child = {}
Child.__index = Child

function Child:stdout()
  return files.read(self.stdout_path)
end

function Child:stderr()
  return files.read(self.stderr_path)
end

function Child:write(text)
  assert(self.input:write(text))
end

function Child:close_stdin()
  self.input:close()
end

function Child:running()
  local raw = ffi.new "int[1]"
  if not self.status and C.spec_waitpid(self.pid, raw, WNOHANG) == self.pid then
    local signal = raw[0] % 128
    self.status = signal == 0 and math.floor(raw[0] / 256) or 128 + signal
    -- An empty group's id may be given to a stranger.
    if self.marker and C.spec_kill(-self.pid, 0) ~= 0 then os.remove(self.marker) end
  end
  return not self.status
end

function Child:signal(name)
  if self:running() then C.spec_kill(self.pid, (assert(SIGNALS[name], name))) end
end

-- Returns { status, stdout, stderr }; the status is 128 + N after signal N.
-- At the timeout it kills the child's whole group, and raises.
function Child:wait(timeout)
  local ended, problem = pcall(eventually, function()
    return not self:running(), self.command .. " has not ended"
  end, timeout)
  if not ended then
    C.spec_kill(-self.pid, SIGNALS.KILL)
    error(
      ("%s\nstdout: %s\nstderr: %s"):format(
        problem,
        self:stdout():sub(-2000),
        self:stderr():sub(-2000)
      ),
      2
    )
  end
  return { status = self.status, stdout = self:stdout(), stderr = self:stderr() }
end

-- Options:
--   stdin     its whole input, or true for a pipe that `write` and `close_stdin` work on
--   env       variables to set; false unsets one
--   cwd       where it runs
--   log       a file for both stdout and stderr
--   detached  leaves it running after the run
function process.spawn(argv, options)
  options = options or {}
  local stdin = "/dev/null"
  if options.stdin == true then
    stdin = make_pipe(process.temporary_path ".in")
  elseif options.stdin then
    stdin = process.temporary_file(options.stdin, ".in")
  end
  local child = setmetatable({ command = List(argv):join " " }, Child)
  local base = process.temporary_path()
  child.stdout_path = files.write(options.log or base .. ".out", "")
  child.stderr_path = files.write(options.log or base .. ".err", "")
  child.pid = launch(argv, options, stdin, child.stdout_path, child.stderr_path)
  if not options.detached then
    child.marker = files.write(("%s/%d.group"):format(scratch, child.pid), "")
  end
  if options.stdin == true then child.input = open_pipe(stdin) end
  return child
end

-- `spawn`, then `wait` for `options.timeout` (30 s).
function process.run(argv, options)
  return process.spawn(argv, options):wait(options and options.timeout)
end

-- `run` for a program that has to succeed. Returns its stdout.
function process.output(argv, options)
  local result = process.run(argv, options)
  if result.status ~= 0 then
    local command = List(argv):join " "
    error(
      ("%s: status %d\n%s%s"):format(
        command,
        result.status,
        result.stdout:sub(-4000),
        result.stderr
      ),
      2
    )
  end
  return result.stdout
end

-- The argv for a LuaJIT script on this checkout. The options pass through, to suit `run`.
function process.lua(source, options)
  local argv = { files.root .. "/tools/lua", process.temporary_file(source, ".lua") }
  if options then return argv, options end
  return argv
end

-- The argv for a class in spec/java or in Kafka's jars.
function process.java(class, ...)
  return require("spec.support.java").command { class = class, arguments = { ... } }
end

return process
