-- SASL PLAIN (RFC 4616).
local plain = {}

---@param username string
---@param password string
---@return kafmoon.Mechanism
function plain.new(username, password)
  ---@param challenge? string
  ---@return string?
  local function step(challenge)
    if not challenge then return "\0" .. username .. "\0" .. password end
  end
  return {
    name = "PLAIN",
    start = function()
      return step
    end,
  }
end

return plain
