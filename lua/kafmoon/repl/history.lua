-- What was typed, in a file that only its owner can read and that never gets a secret.
local native = require "kafmoon.native"

local MOST_ENTRIES, LONGEST_ENTRY, SHORTEST_SECRET = 2000, 10000, 4

-- Patterns for the lower-cased entry.
local SENSITIVE = {
  "passw",
  "passphrase",
  "%f[%a]pass%f[%A]",
  "%f[%a]pwd?%f[%A]",
  "secret",
  "token",
  "credential",
  "jaas",
  "set_scram_user",
  "auth_bytes",
  "api.?key",
  "private.key",
  "keystore.key",
  "ssl.key",
  "bearer",
  "://[^/%s]*:[^/%s]*@",
}

---@class kafmoon.History
---@field path? string nil if nothing is to be saved
---@field secrets table<string, true>
local History = {}
History.__index = History

---@return string?
local function default_path()
  local given, state, home =
    os.getenv "KAFMOON_HISTORY", os.getenv "XDG_STATE_HOME", os.getenv "HOME"
  if given then return given ~= "" and given or nil end
  if state and state ~= "" then return state .. "/kafmoon/history" end
  return home and home .. "/.local/state/kafmoon/history"
end

---@param secrets string[] values that must never be saved
---@param path? string
---@return kafmoon.History
function History.new(secrets, path)
  local self = setmetatable({ path = path or default_path(), secrets = {} }, History)
  for _, secret in ipairs(secrets) do
    if secret ~= "" then self.secrets[secret] = true end
  end
  return self
end

---@return string[] entries oldest first
function History:read()
  local entries, file = {}, self.path and io.open(self.path)
  if not file then return entries end
  for line in (file:read "*a" or ""):gmatch "[^\n]+" do
    entries[#entries + 1] = line:gsub("\r", "\n")
  end
  file:close()
  return entries
end

---@param mode "a"|"w"
---@param entries string[]
function History:write(mode, entries)
  local private = self.path and native.km_file_make_private(self.path) ~= 0
  local file = private and io.open(self.path, mode)
  if not file then return end -- a read-only home is no reason to spoil the prompt
  for _, entry in ipairs(entries) do
    file:write(entry:gsub("\n", "\r") .. "\n") -- a typed line never holds a return
  end
  file:close()
end

---@return string[] entries oldest first
function History:load()
  local entries = self:read()
  if #entries < 2 * MOST_ENTRIES then return entries end
  entries = table.move(entries, #entries - MOST_ENTRIES + 1, #entries, 1, {})
  self:write("w", entries)
  return entries
end

---@param entry string
---@return boolean
function History:holds_secret(entry)
  for secret in pairs(self.secrets) do
    if entry:find(secret, 1, true) then return true end
  end
  return false
end

---A secret may have been put in a variable earlier, on a line that looked harmless.
---@param entry string
---@param variables table
function History:forget_values(entry, variables)
  local found = false
  for path in entry:gmatch "[%a_][%w_.]*" do
    local value = variables
    for name in path:gmatch "[^.]+" do
      value = type(value) == "table" and rawget(value, name)
    end
    if type(value) == "string" and #value >= SHORTEST_SECRET then
      self.secrets[value], found = true, true
    end
  end
  if not found then return end
  local kept = {}
  for _, old in ipairs(self:read()) do
    if not self:holds_secret(old) then kept[#kept + 1] = old end
  end
  self:write("w", kept)
end

---@param entry string
---@param variables table the prompt's globals
function History:add(entry, variables)
  local lower = entry:lower()
  for _, pattern in ipairs(SENSITIVE) do
    if lower:find(pattern) then return self:forget_values(entry, variables) end
  end
  if entry:find "^ " or #entry > LONGEST_ENTRY or self:holds_secret(entry) then return end
  self:write("a", { entry })
end

return History
