-- In nginx, clients with equal options share a core, so that one made for each request costs no
-- connection and no metadata request.
local Core = require "kafmoon.client.core"
local options = require "kafmoon.options"
local runtime = require "kafmoon.runtime"

local pool = {}

local LINGER = 60 -- seconds that an unused core waits for the next client
local MOST_LINGERING = 8

---By fingerprint, which holds secrets and so stays in here.
---@type table<string, kafmoon.Core>
local cores = {}
---@type { key: string, core: kafmoon.Core, timer: kafmoon.Timer }[]
local lingering = {}

---@param settings kafmoon.ClientSettings
---@param generation integer
---@return string
local function fingerprint(settings, generation)
  local parts = { tostring(generation), settings.security.fingerprint() }
  for i, where in ipairs(settings.bootstrap) do
    parts[#parts + 1] = i .. " " .. where.text
  end
  for name, value in pairs(settings.given) do
    local own = options.by_name[name].scope == "client" and name ~= "retry"
    if own and name ~= "bootstrap_servers" then
      parts[#parts + 1] = ("%s=%q"):format(name, tostring(value))
    end
  end
  table.sort(parts)
  return table.concat(parts, "\n")
end

---@param core kafmoon.Core
---@return table? entry
local function stop_lingering(core)
  for i, entry in ipairs(lingering) do
    if entry.core == core then
      entry.timer:stop()
      return table.remove(lingering, i)
    end
  end
end

---@param core kafmoon.Core
local function retire(core)
  cores[assert(stop_lingering(core)).key] = nil
  core:close()
end

---@param key string
---@param core kafmoon.Core
local function linger(key, core)
  stop_lingering(core)
  local timer = runtime.timer(retire, core)
  timer:start(runtime.now() + LINGER)
  table.insert(lingering, { key = key, core = core, timer = timer })
  if #lingering > MOST_LINGERING then retire(lingering[1].core) end
end

---A core for the settings, which the caller must release.
---@param settings kafmoon.ClientSettings
---@param generation integer
---@return kafmoon.Core
function pool.acquire(settings, generation)
  local key = runtime.host_name == "nginx" and fingerprint(settings, generation)
  local core = cores[key] or Core.new(settings, generation)
  if key and not cores[key] then
    cores[key] = core
    function core.on_unused()
      linger(key, core)
    end
  end
  if core.users == 0 then stop_lingering(core) end
  core:retain()
  return core
end

return pool
