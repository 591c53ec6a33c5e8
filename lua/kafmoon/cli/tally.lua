-- What became of the lines that `produce` has read, as progress and as a last word.
local runtime = require "kafmoon.runtime"
local terminal = require "kafmoon.display.terminal"

local MOST_RANGES, PROGRESS_SECONDS = 20, 0.2

---@class kafmoon.Tally
---@field accepted integer records that the producer took
---@field failed integer[] the lines that were certainly not written
---@field doubtful integer[] those that may have been
---@field error? kafmoon.Error the first
---@field started number
---@field shown_at? number when progress was last drawn
local Tally = {}
Tally.__index = Tally

---@return kafmoon.Tally
function Tally.new()
  return setmetatable({ accepted = 0, failed = {}, doubtful = {}, started = runtime.now() }, Tally)
end

---@param records { tag: integer }[]
---@param err kafmoon.Error
function Tally:lose(records, err)
  local lines = err.maybe_applied and self.doubtful or self.failed
  for _, record in ipairs(records) do
    lines[#lines + 1] = record.tag
  end
  self.error = self.error or err
end

---@param count number
---@return string
local function records(count)
  local digits = ("%d"):format(count):reverse():gsub("%d%d%d", "%0,")
  return digits:reverse():gsub("^,", "") .. (count == 1 and " record" or " records")
end

---@param lines integer[]
---@return string
local function ranges(lines)
  table.sort(lines)
  local parts, first = {}, 1
  for i, line in ipairs(lines) do
    if lines[i + 1] ~= line + 1 then
      parts[#parts + 1] = i == first and ("%d"):format(line) or ("%d-%d"):format(lines[first], line)
      first = i + 1
    end
    if #parts == MOST_RANGES and lines[first] then
      parts[#parts + 1] = ("and %d more up to line %d"):format(#lines - i, lines[#lines])
      break
    end
  end
  return (#lines == 1 and "line " or "lines ") .. table.concat(parts, ", ")
end

---@param bytes number
---@return string
function Tally:summary(bytes)
  local seconds = runtime.now() - self.started
  local delivered = records(self.accepted - #self.failed - #self.doubtful)
  return ("%s, %.1f MB in %.1f s"):format(delivered, bytes / 1e6, seconds)
end

---Redraws the progress line, unless it was drawn a moment ago.
---@param bytes number
---@param size? number of the whole input
function Tally:draw(bytes, size)
  local now = runtime.now()
  if now < (self.shown_at or self.started) + PROGRESS_SECONDS then return end
  local share = size and size > 0 and (" (%d%%)"):format(math.min(100 * bytes / size, 100)) or ""
  local line = "sending: " .. self:summary(bytes) .. share
  io.stderr:write("\r", (terminal.fit(line, (terminal.size(terminal.STDERR) or 80) - 1)), "\27[K")
  self.shown_at = now
end

function Tally:erase()
  if self.shown_at then io.stderr:write "\r\27[K" end
end

---What was and was not sent.
---@param last integer the last line that was taken
---@param ended boolean there are no more
---@return string
function Tally:account(last, ended)
  local lost = #self.failed + #self.doubtful
  local parts = { "sent: nothing" }
  if self.accepted > lost then
    local lines = last == 1 and "line 1" or ("lines 1-%d"):format(last)
    local format = lost > 0 and "sent: %s, the rest of %s" or "sent: %s, from %s"
    parts[1] = format:format(records(self.accepted - lost), lines)
  end
  local unsent = { self.failed[1] and ranges(self.failed) }
  if not ended then unsent[#unsent + 1] = ("everything from line %d on"):format(last + 1) end
  if unsent[1] then parts[#parts + 1] = "not sent: " .. table.concat(unsent, ", and ") end
  if self.doubtful[1] then parts[#parts + 1] = "perhaps sent: " .. ranges(self.doubtful) end
  if lost > 0 then table.insert(parts, table.remove(parts, 1)) end -- "the rest" comes last
  return table.concat(parts, "; ")
end

return Tally
