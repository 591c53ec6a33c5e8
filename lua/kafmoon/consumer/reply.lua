-- The buffer of one Fetch reply, kept until each partition's chunk of it has been decoded.
local collector = require "kafmoon.batch.collector"
local native = require "kafmoon.native"

---@class kafmoon.Reply
---@field buffer any
---@field chunks table<kafmoon.Chunk, true>
---@field count integer
---@field node kafmoon.FetchNode
local Reply = {}
Reply.__index = Reply

---@param node kafmoon.FetchNode
---@param buffer any
---@return kafmoon.Reply
function Reply.new(node, buffer)
  return setmetatable({ node = node, buffer = buffer, chunks = {}, count = 0 }, Reply)
end

---@param partition kafmoon.Partition
---@param reader kafmoon.Reader
function Reply:add(partition, reader)
  if self.count == 0 then
    native.km_buffer_retain(self.buffer)
    self.node.replies[self], self.node.reply_count = true, self.node.reply_count + 1
  end
  local chunk = { reader = reader, reply = self, partition = partition }
  self.chunks[chunk], self.count = true, self.count + 1
  partition:push(chunk)
end

---@param chunk kafmoon.Chunk
function Reply:release(chunk)
  self.chunks[chunk], self.count = nil, self.count - 1
  if self.count > 0 then return end
  local node, buffer = self.node, self.buffer
  local left_to_records = buffer.references > 1 and buffer.capacity
  native.km_buffer_release(buffer)
  node.replies[self], node.reply_count = nil, node.reply_count - 1
  node.fetcher:schedule(node)
  if left_to_records then collector.charge(left_to_records) end
end

---The partitions that it still holds records for, if all of them are paused.
---@return kafmoon.Partition[]?
function Reply:only_paused()
  local paused = {}
  for chunk in pairs(self.chunks) do
    if not chunk.partition.paused then return nil end
    paused[#paused + 1] = chunk.partition
  end
  return paused
end

return Reply
