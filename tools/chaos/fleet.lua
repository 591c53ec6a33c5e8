-- The client processes of one seed, and the history of what they have done.
local cjson = require "cjson"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local process = require "spec.support.process"
local tablex = require "pl.tablex"

local PATIENCE = 120

---One process, from its start to its end.
---@class chaos.Life
---@field name string
---@field events table[]
---@field pauses { from: number, to: number }[]
---@field killed? boolean
---@field stderr? string
---@field status? integer
---@field child? any
---@field journal? file*
---@field partial? string the start of an event that is still being written

---@class chaos.Fleet
---@field settings table<string, table> by worker
---@field names string[]
---@field current table<string, chaos.Life>
---@field lives chaos.Life[]
local Fleet = {}
Fleet.__index = Fleet

---@param settings table<string, table>
---@return chaos.Fleet
function Fleet.new(settings)
  local names = tablex.keys(settings)
  table.sort(names)
  local self = setmetatable({ settings = settings, names = names, current = {}, lives = {} }, Fleet)
  for _, name in ipairs(names) do
    self:start(name)
  end
  return self
end

---Takes in what the processes have written since the last call.
function Fleet:catch_up()
  for _, life in pairs(self.current) do
    local text = life.partial .. life.journal:read "*a"
    local taken = 1
    for line, after in text:gmatch "([^\n]*)\n()" do
      life.events[#life.events + 1], taken = cjson.decode(line), after
    end
    life.partial = text:sub(taken)
  end
end

---@param name string
function Fleet:start(name)
  local life = { name = name .. "." .. #self.lives + 1, events = {}, pauses = {}, partial = "" }
  local settings = tablex.copy(self.settings[name])
  settings.name, settings.life, settings.seed = name, life.name, settings.seed * 1000 + #self.lives
  local script = files.root .. "/tools/chaos/worker.lua"
  life.child = process.spawn { files.root .. "/tools/lua", script, cjson.encode(settings) }
  life.journal = assert(io.open(life.child.stdout_path, "r"))
  self.current[name], self.lives[#self.lives + 1] = life, life
  eventually(function()
    self:catch_up()
    return life.events[1] or not life.child:running(), life.name .. " has not started"
  end, PATIENCE)
end

---@param name string
---@param signal "TERM"|"KILL"
function Fleet:signal(name, signal)
  local life = self.current[name]
  life.killed = signal == "KILL" and life.child:running()
  life.child:signal(signal)
end

---@param name string
function Fleet:await_end(name)
  local life = self.current[name]
  pcall(life.child.wait, life.child, PATIENCE) -- the checker reports one that had to be killed
  self:catch_up()
  life.status, life.stderr = life.child.status, life.child:stderr()
  life.journal:close()
  self.current[name] = nil
end

---@param role? string
function Fleet:stop_all(role)
  for _, name in ipairs(self.names) do
    local wanted = not role or self.settings[name].role == role
    if wanted and self.current[name] then
      self:signal(name, "TERM")
      self:await_end(name)
    end
  end
end

return Fleet
