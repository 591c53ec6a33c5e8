-- Standard output. A slow reader does not stop the loop, and one that has left ends the command.
local failure = require "kafmoon.console.failure"
local ffi = require "ffi"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"
local terminal = require "kafmoon.display.terminal"

local output = {}

local EPIPE, ECONNRESET, WAIT_MS, LARGEST_WRITE = 32, 104, 20, 2 ^ 30

native.km_signal_ignore_pipe()

---@return boolean
function output.closed()
  return native.km_output_closed(terminal.STDOUT) ~= 0
end

---@param bytes string|ffi.cdata*
---@param length integer
---@param give_up? fun(): boolean asked while the reader takes nothing
---@return boolean written false if the reader has left, or if it gave up
function output.write(bytes, length, give_up)
  local start, done = ffi.cast("const char *", bytes), 0
  while done < length do
    local size = math.min(length - done, LARGEST_WRITE)
    local count = native.km_output_write(terminal.STDOUT, start + done, size, WAIT_MS)
    if count < 0 then
      local code = ffi.errno()
      if code == EPIPE or code == ECONNRESET then return false end
      failure.raise("cannot write the output: %s", ffi.string(native.km_system_error(code)))
    end
    done = done + count
    if done < length then runtime.breathe() end
    if count == 0 and give_up and give_up() then return false end
  end
  return bytes ~= nil -- keeps a string alive until here
end

---Prints a result as JSON or for a person.
---@param value table
---@param as_json? boolean
function output.show(value, as_json)
  local shown
  if as_json then
    shown = require("kafmoon.display.json").encode(value) .. "\n"
  else
    local render = require "kafmoon.display.render"
    shown = table.concat(render(value, math.huge, terminal.painter(terminal.STDOUT)), "\n") .. "\n"
  end
  output.write(shown, #shown)
end

return output
