-- Where a broker listens.
local misuse = require "kafmoon.misuse"
local text = require "kafmoon.text"

---@class kafmoon.Address
---@field host string
---@field port integer
---@field text string "host:port", safe to show

local address = {}

local DEFAULT_PORT = 9092

---@param host string
---@param port integer
---@return kafmoon.Address
function address.new(host, port)
  local format = host:find(":", 1, true) and "[%s]:%d" or "%s:%d"
  return { host = host, port = port, text = text.printable(format:format(host, port)) }
end

---@param given string
---@param requirement string
local function reject(given, requirement)
  local shown = given:gsub("^.*@", "...@") -- a pasted URL may hold a password
  misuse.raise("bootstrap_servers has the address %s, %s", text.quote(shown), requirement)
end

---@param given string
---@return kafmoon.Address
local function parse(given)
  local rest = given:gsub("^[%w_]+://", "") -- as in a broker's own `listeners`
  local host, port = rest:match("^%[([%x:.]+)%](.*)$")
  if not host then
    host, port = rest:match("^([%w._-]+)(.*)$")
  end
  if not host or #host > 255 or not (port == "" or port:find("^:%d+$")) then
    reject(given, 'which is not like "host:9092" or "[::1]:9092"')
  end
  local number = port == "" and DEFAULT_PORT or tonumber(port:sub(2))
  if number < 1 or number > 65535 then reject(given, "whose port is not from 1 to 65535") end
  return address.new(host, number --[[@as integer]])
end

---@param given string|string[]|nil
---@return kafmoon.Address[]
function address.parse_list(given)
  if given == nil then misuse.raise('option "bootstrap_servers" is required') end
  local list, seen = {}, {}
  for _, item in
    ipairs(type(given) == "table" and given or { given } --[[@as table]])
  do
    misuse.check("each item of bootstrap_servers", item, "string")
    ---@cast item string
    for word in item:gmatch("[^,%s]+") do
      local parsed = parse(word)
      if not seen[parsed.text] then list[#list + 1] = parsed end
      seen[parsed.text] = true
    end
  end
  if not list[1] then misuse.raise('option "bootstrap_servers" holds no address') end
  return list
end

return address
