-- kafka.shared_producer: one producer for each name, found again cheaply on every request.
local Producer = require "kafmoon.producer"
local misuse = require "kafmoon.misuse"
local options = require "kafmoon.options"
local tables = require "kafmoon.tables"

local shared = {}

local LEVELS = 4 -- down to the fields of a SASL mechanism of the user's own

---@class kafmoon.SharedProducer
---@field given table a copy of the options that it was made with
---@field producer kafmoon.Producer

---@type table<string, kafmoon.SharedProducer>
local by_name = {}

---Any two functions count as equal, since a handler makes new closures for each request.
---@return boolean
local function any_function()
  return true
end

---@param name string
---@param given table
---@return kafmoon.SharedProducer
local function create(name, given)
  local for_client = options.check("client", given)
  local for_producer = { retry = for_client.retry }
  for_client.retry = nil
  local producer = Producer.new(require("kafmoon.client").new(for_client), for_producer)
  -- Other requests hold it too, so no one of them may end it.
  producer.close = producer.flush
  local entry = { given = tables.copy(given, LEVELS), producer = producer }
  function producer.session.on_idle()
    if by_name[name] == entry then by_name[name] = nil end
  end
  return entry
end

---@param name string
---@param given table client and producer options
---@return kafmoon.Producer
function shared.get(name, given)
  local entry = by_name[name]
  if entry and tables.equal(entry.given, given, LEVELS, any_function) then
    local session = entry.producer.session
    if session.on_error then session.on_error = given.on_error or given["on.error"] end
    if session.partitioner then session.partitioner = given.partitioner end
    return entry.producer
  end
  misuse.check("the name of a shared producer", name, "string")
  misuse.check("options", given, "table")
  by_name[name] = create(name, given)
  -- The old one sends what it has now, and closes once no request holds it.
  local engine = entry and entry.producer.session:own_engine()
  if engine then engine:hurry() end
  return by_name[name].producer
end

return shared
