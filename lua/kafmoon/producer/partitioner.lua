-- Calls a partitioner written in Lua.
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"

local partitioner = {}

---@param choose fun(key: string?, partition_count: integer, topic: string): integer?
---@param key string?
---@param topic kafmoon.ProducerTopic
---@return integer? partition nil leaves the choice to the default
---@return kafmoon.Error?
function partitioner.ask(choose, key, topic)
  local count = topic.count
  local ok, partition = runtime.protect("partitioner", choose, key, count, topic.name)
  if ok and partition == nil then return nil end
  if ok and type(partition) == "number" and partition >= 0 and partition < count then
    if partition % 1 == 0 then return partition end
  end
  local problem = ok and ("returned %s, not 0 to %d"):format(text.quote(partition), count - 1)
    or "raised " .. tostring(partition)
  local message = ("the partitioner for %s %s"):format(topic.name, problem)
  return nil, errors.new("CALLBACK_FAILED", message, { topic = topic.name })
end

return partitioner
