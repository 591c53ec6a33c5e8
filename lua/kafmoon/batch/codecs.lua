-- Turns compression options into what the batch writer takes.
local NUMBERS = { none = 0, gzip = 1, snappy = 2, lz4 = 3, zstd = 4 }

---@param options table<string, any> resolved producer options
---@return integer codec
---@return integer level
return function(options)
  local name = options.compression_type
  return NUMBERS[name], options["compression_" .. name .. "_level"] or 0
end
