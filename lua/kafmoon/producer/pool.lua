-- In nginx, producers with equal options share an engine, so that one made for each request costs
-- no producer id and joins the same batches.
local Engine = require "kafmoon.producer.engine"
local runtime = require "kafmoon.runtime"

local pool = {}

local MOST_IDLE = 64

-- These are each handle's own.
local NOT_COMPARED = { on_error = true, retry = true }

---@type kafmoon.ProducerEngine[]
local engines = {}

---@param a table<string, any>
---@param b table<string, any>
---@return boolean
local function covers(a, b)
  for name, value in pairs(a) do
    local other = b[name]
    local alike = type(value) == "function" and type(other) == "function"
    if value ~= other and not alike and not NOT_COMPARED[name] then return false end
  end
  return true
end

---@param engine kafmoon.ProducerEngine
local function forget(engine)
  for i = #engines, 1, -1 do
    if engines[i] == engine then table.remove(engines, i) end
  end
end

-- Options that differ from one request to the next would leave an engine behind for each. A handle
-- whose engine has closed gets another when it next sends.
local function make_room()
  for i = #engines - MOST_IDLE, 1, -1 do
    if not engines[i]:busy() then engines[i]:close() end
  end
end

---@param core any
---@param session kafmoon.ProducerSession
---@return kafmoon.ProducerEngine
function pool.engine_for(core, session)
  local options = session.options
  if runtime.host_name ~= "nginx" or options.transactional_id then
    return Engine.new(core, options, session)
  end
  for _, engine in ipairs(engines) do
    local theirs = engine.core == core and engine.options
    if theirs == options or (theirs and covers(theirs, options) and covers(options, theirs)) then
      return engine
    end
  end
  make_room()
  local engine = Engine.new(core, options)
  engines[#engines + 1], engine.on_close[engine] = engine, forget
  return engine
end

return pool
