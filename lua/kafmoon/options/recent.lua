-- An nginx handler may make a client and a producer for each request, from the same options each
-- time. Comparing them with the last few is much cheaper than checking them again.
local tables = require "kafmoon.tables"

local MOST_REMEMBERED = 8
local LEVELS = 2 -- the options, and the lists among them

---@generic T: function
---@param check T takes options, and anything else that decides its result, which nobody may change
---@return T
return function(check)
  if not rawget(_G, "ngx") then return check end
  local remembered, next_slot = {}, 1
  return function(given, context)
    for i = 1, #remembered do
      local entry = remembered[i]
      if entry.context == context and tables.equal(entry.given, given, LEVELS) then
        return entry.result
      end
    end
    local result = check(given, context)
    if getmetatable(given) then return result end -- it could change, and cannot be copied
    remembered[next_slot] =
      { given = tables.copy(given, LEVELS), context = context, result = result }
    next_slot = next_slot % MOST_REMEMBERED + 1
    return result
  end
end
