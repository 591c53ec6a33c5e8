-- Reads a client.properties, Java's or librdkafka's, into options.
local Draft = require "kafmoon.config.draft"
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local properties = require "kafmoon.config.properties"
local security_keys = require "kafmoon.config.security_keys"
local tuning_keys = require "kafmoon.config.tuning_keys"

local config = {}

local LARGEST_FILE = 4 * 1024 * 1024

---@param path string
---@return string? contents
---@return string? problem
local function read(path)
  local file, problem = io.open(path, "rb")
  if not file then return nil, tostring(problem):match("[^:]*$"):sub(2) end
  local contents, reason = file:read(LARGEST_FILE + 1)
  file:close()
  if reason then return nil, reason end
  contents = contents or ""
  if #contents > LARGEST_FILE then return nil, "it is larger than 4 MiB" end
  if contents:find("%z") then return nil, "it is UTF-16 or binary; save it as UTF-8" end
  return contents
end

---@param message string
---@return nil
---@return kafmoon.Error
local function invalid(message)
  return nil, errors.new("INVALID_CONFIGURATION", message)
end

---The options in a file, for `kafka.client`. They need not be complete.
---@param path string
---@return table<string, any>? options
---@return kafmoon.Error?
function config.load(path)
  misuse.check("the path", path, "string")
  if path:find("[%z\n]") or path:find("password%s*=") then
    return invalid("config.load takes the path of a file, not its text")
  end
  local contents, problem = read(path)
  if not contents then return invalid(("cannot read %s: %s"):format(path, problem)) end

  local draft = Draft.new(properties.parse(contents))
  for _, entry in ipairs(draft.entries) do
    local keys = security_keys.covers(entry.key) and security_keys or tuning_keys
    problem = entry.problem or keys.apply(draft, entry)
    if problem then return invalid(("%s, line %d: %s"):format(path, entry.line, problem)) end
  end
  return draft.options
end

return config
