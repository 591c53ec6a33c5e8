-- Big-endian integers in strings, for the frame and batch headers that the codec does not cover.
local wire = {}

---@param bytes string
---@param offset integer from 0
---@param size integer
---@return integer
function wire.read(bytes, offset, size)
  local value = (bytes:byte(offset + 1) + 128) % 256 - 128
  for i = offset + 2, offset + size do
    value = value * 256 + bytes:byte(i)
  end
  return value
end

---@param value number
---@param size integer
---@return string
function wire.bytes(value, size)
  if size == 0 then return "" end
  return wire.bytes(math.floor(value / 256), size - 1) .. string.char(value % 256)
end

return wire
