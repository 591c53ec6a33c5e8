-- Null, where nil cannot stand.

---@class kafmoon.Null
local null = setmetatable({}, {
  __tostring = function()
    return "null"
  end,
  __newindex = function()
    error("kafka.null cannot be changed", 2)
  end,
})

return null
