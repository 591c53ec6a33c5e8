-- In nginx, clients with equal options share a core, so that one made for each request costs no
-- connection and no metadata request.
local Core = require "kafmoon.client.core"
local fingerprint = require "kafmoon.options.fingerprint"
local options = require "kafmoon.options"
local runtime = require "kafmoon.runtime"
local tables = require "kafmoon.tables"

local pool = {}

local IN_NGINX = runtime.host_name == "nginx"
local LINGER = 60 -- seconds that an unused core waits for the next client
local MOST_LINGERING = 8
-- A dropped client gives its core back once it is collected, and the collector cannot see sockets.
local CORE_KILOBYTES = 1024

---By key, which holds secrets and so stays in here.
---@type table<string, kafmoon.Core>
local cores = {}
---@type table<kafmoon.ClientSettings, string>
local keys = setmetatable({}, { __mode = "k" })
---@type { core: kafmoon.Core, settings: kafmoon.ClientSettings, timer: kafmoon.Timer }[]
local lingering = {}

---@param checked kafmoon.ClientSettings
---@return string
local function key_of(checked)
  local parts = { checked.security.fingerprint() }
  for _, where in ipairs(checked.bootstrap) do
    parts[#parts + 1] = where.text
  end
  for _, name in ipairs(tables.sorted_keys(checked.given)) do
    local own = options.by_name[name].scope == "client" and name ~= "retry"
    if own and name ~= "bootstrap_servers" then
      parts[#parts + 1] = name .. "=" .. fingerprint.of(checked.given[name])
    end
  end
  return table.concat(parts, " ")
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
  cores[keys[assert(stop_lingering(core)).settings]] = nil
  core:close()
end

---@param checked kafmoon.ClientSettings
---@param generation integer
---@return kafmoon.Core
local function new_shared_core(checked, generation)
  collectgarbage("step", CORE_KILOBYTES)
  local core = Core.new(checked, generation)
  -- This also holds the settings, whose tables and functions later fingerprints are matched with.
  function core.on_unused()
    stop_lingering(core)
    local timer = runtime.timer(retire, core)
    timer:start(runtime.now() + LINGER)
    table.insert(lingering, { core = core, settings = checked, timer = timer })
    if #lingering > MOST_LINGERING then retire(lingering[1].core) end
  end
  return core
end

---A core for the settings, which the caller must release.
---@param checked kafmoon.ClientSettings
---@param generation integer which never changes in an nginx worker
---@return kafmoon.Core
function pool.acquire(checked, generation)
  local core
  if IN_NGINX then
    local key = keys[checked] or key_of(checked)
    core = cores[key] or new_shared_core(checked, generation)
    keys[checked], cores[key] = key, core
    if core.users == 0 then stop_lingering(core) end
  else
    core = Core.new(checked, generation)
  end
  core:retain()
  return core
end

return pool
