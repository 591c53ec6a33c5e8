-- Reads pipes and terminals while the loop runs.
local ffi = require "ffi"
local Condition = require "kafmoon.runtime.condition"
local loop = require "kafmoon.runtime.loop"
local misuse = require "kafmoon.misuse"
local native = require "kafmoon.native"
local scheduler = require "kafmoon.runtime.scheduler"

local input = {}

local CHUNK_BYTES = 65536
local LONGEST_LINE = 256 * 1024 * 1024
local NOTHING_YET, FAILED = -1, -2
local CARRIAGE_RETURN = 13

---@param watch kafmoon.Condition
local function stop_watching(watch)
  if not watch.id then return end
  native.km_watch_free(watch.pointer)
  loop.release(watch)
  watch:notify()
end

---@param watch kafmoon.Condition
---@param fd integer
local function start_watching(watch, fd)
  watch.on_readable, watch.on_abandon = stop_watching, stop_watching
  watch.pointer = native.km_watch_new(loop.pointer, loop.register(watch), fd)
end

---@param fd integer
---@param deadline? number
---@return boolean?
---@return kafmoon.Error?
function input.wait_readable(fd, deadline)
  local ok, err = scheduler.start()
  if not ok then return nil, err end
  local watch = Condition.new()
  scheduler.host.shield(start_watching, watch, fd)
  local readable, problem = watch:wait(deadline)
  scheduler.host.shield(stop_watching, watch)
  return readable, problem
end

local chunk = ffi.new("char[?]", CHUNK_BYTES)

---The next bytes of a file, as soon as there are any; nil at its end. Raises if it cannot be read.
---@param file file*
---@return string?
function input.read(file)
  scheduler.host.breathe() -- a file that never runs dry must not starve the loop
  while true do
    if io.type(file) ~= "file" then misuse.raise("the file has been closed") end
    local count = native.km_file_read(file, chunk, CHUNK_BYTES)
    if count == FAILED then error(loop.system_error("read the file"), 0) end
    if count ~= NOTHING_YET then return count > 0 and ffi.string(chunk, count) or nil end
    local ok, err = input.wait_readable(native.km_file_descriptor(file))
    if not ok then error(err, 0) end
  end
end

---@param line string
---@return string
local function without_return(line)
  return line:byte(-1) == CARRIAGE_RETURN and line:sub(1, -2) or line
end

---Like `file:lines()`, but the loop runs while it waits. Lines may end in LF or CRLF.
---@param file? file* standard input by default
---@return fun(): string?
function input.lines(file)
  file = file or io.stdin
  if io.type(file) ~= "file" then misuse.raise("lines needs an open file") end
  ---@type string?, integer
  local bytes, position = "", 1

  ---@return string?
  local function line_across_reads()
    local parts, length = { bytes and bytes:sub(position) }, 0
    while bytes do
      bytes = input.read(file)
      local stop = bytes and bytes:find("\n", 1, true)
      if bytes and stop then
        parts[#parts + 1], position = bytes:sub(1, stop - 1), stop + 1
        return without_return(table.concat(parts))
      end
      parts[#parts + 1], length = bytes, length + #(bytes or "")
      if length > LONGEST_LINE then misuse.raise("a line is longer than %d bytes", LONGEST_LINE) end
    end
    local last = table.concat(parts)
    return last ~= "" and without_return(last) or nil
  end

  return function()
    local stop = bytes and bytes:find("\n", position, true)
    if not (bytes and stop) then return line_across_reads() end
    local start = position
    position = stop + 1
    return without_return(bytes:sub(start, stop - 1))
  end
end

return input
