-- Splits a file or a slow pipe into lines, as fast as it comes and in bounded memory.
local buffer = require "string.buffer"
local ffi = require "ffi"
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"

ffi.cdef 'const uint8_t *kafmoon_memchr(const void *bytes, int byte, size_t size) asm("memchr");'
local memchr, tonumber = ffi.C.kafmoon_memchr, tonumber

local CHUNK_BYTES, LF, CR, NOTHING_YET, FAILED = 128 * 1024, 10, 13, -1, -2
local IDLE_SECONDS = 0.1

---@class kafmoon.LineReader
---@field file file*
---@field longest integer
---@field pending string.buffer
---@field number integer of the last line that was taken
---@field bytes number read so far
local LineReader = {}
LineReader.__index = LineReader

---Takes a line in place, as making a string of each would double the cost; or says what is wrong.
---@alias kafmoon.LineTaker fun(line: ffi.cdata*, length: integer, number: integer): string?

---@param file file*
---@param longest integer bytes in a line
---@return kafmoon.LineReader
function LineReader.new(file, longest)
  local self = { file = file, longest = longest, pending = buffer.new(), number = 0, bytes = 0 }
  return setmetatable(self, LineReader)
end

---Looks at how the file was saved, once its first line is in.
---@param last boolean there is no more
---@return string? problem
function LineReader:check_encoding(last)
  local head = self.pending:tostring()
  if head:find "^\255\254" or head:find "^\254\255" then
    return "the input is UTF-16; convert it with iconv -f UTF-16 -t UTF-8"
  end
  if last and head:find "\r." and not head:find("\n", 1, true) then
    return "the lines end in CR alone; convert them with tr '\\r' '\\n'"
  end
  if head:find "^\239\187\191" then self.pending:skip(3) end
end

---@param take kafmoon.LineTaker
---@return string? problem
function LineReader:take_whole_lines(take)
  local start, size = self.pending:ref()
  local at, number, problem = 0, self.number, nil
  while true do
    local stop = memchr(start + at, LF, size - at)
    if stop == nil then break end
    local length = tonumber(stop - start) - at
    local kept = length > 0 and start[at + length - 1] == CR and length - 1 or length
    problem = take(start + at, kept, number + 1)
    if problem then break end
    at, number = at + length + 1, number + 1
  end
  self.number = number
  self.pending:skip(at)
  return problem
end

---@param take kafmoon.LineTaker
---@param count integer bytes that have just come; 0 at the end
---@return string? problem
function LineReader:advance(take, count)
  local start, size = self.pending:ref()
  local whole = memchr(start + size - count, LF, count) ~= nil
  local too_long = not whole and size > self.longest
  if not (whole or too_long or count == 0) then return nil end
  local problem = self.number == 0 and self:check_encoding(not whole) or nil
  if problem then return problem end
  if too_long then
    return ("the line is over %d bytes, and cannot fit in max_request_size"):format(self.longest)
  end
  if count == 0 and #self.pending > 0 then self.pending:put "\n" end
  return self:take_whole_lines(take)
end

---@param take kafmoon.LineTaker
---@param go_on fun(): boolean asked before each read, and often while nothing comes
---@return boolean ended the input was read to its end
---@return string? problem with the line after `number`
function LineReader:read(take, go_on)
  while go_on() do
    local count = native.km_file_read(self.file, (self.pending:reserve(CHUNK_BYTES)), CHUNK_BYTES)
    if count == FAILED then
      return false, "cannot read it: " .. ffi.string(native.km_system_error(ffi.errno()))
    elseif count == NOTHING_YET then
      runtime.wait_readable(native.km_file_descriptor(self.file), runtime.now() + IDLE_SECONDS)
    else
      self.pending:commit(count)
      self.bytes = self.bytes + count
      local problem = self:advance(take, count)
      if problem or count == 0 then return not problem, problem end
      runtime.breathe()
    end
  end
  return false
end

return LineReader
