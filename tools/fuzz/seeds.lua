-- Writes valid inputs for each fuzz target to start from: seeds.lua CORPUS_FOLDER
local encode = require "kafmoon.batch.encode"
local wire = require "kafmoon.mock.wire"

local BATCH_HEADER_SIZE = 61
local CODECS = { "gzip", "snappy", "lz4", "zstd" }

local count = 0

---@param target string
---@param settings integer[] the bytes that the target takes first
---@param bytes string
local function seed(target, settings, bytes)
  count = count + 1
  local file = assert(io.open(("%s/%s/seed-%d"):format(arg[1], target, count), "wb"))
  assert(file:write(string.char(unpack(settings)), bytes))
  assert(file:close())
end

---@param bytes string
---@return string
local function sized(bytes)
  return wire.bytes(#bytes, 4) .. bytes
end

seed("framing", { 31, 2, 0 }, sized "" .. sized "abc" .. sized(("x"):rep(300)))
seed("framing", { 31, 14, 0 }, sized(("x"):rep(70000)) .. sized "a")

local REFUSAL = "\0\35\0\0\0\2\0\3\0\0\0\9\0\18\0\0\0\2"
local TAGS = "\2\0\1a\129\1\2bc"
seed("headers", {}, REFUSAL)
seed("headers", {}, "\0\0\0\1" .. TAGS .. "body")

for _, bodies in ipairs { { "\0\0", "\0", TAGS, "\0a" }, { REFUSAL, "\0\35", "\0\0", TAGS } } do
  local writes = {}
  for i, body in ipairs(bodies) do
    local reply = sized(wire.bytes(i - 1, 4) .. body)
    writes[i] = string.char(#reply) .. reply
  end
  seed("connection", { 255, 0 }, table.concat(writes))
end

local RECORDS = {
  { key = "k", value = ("value "):rep(40), timestamp_ms = 1 },
  { timestamp_ms = 2 ^ 40, headers = { { key = "a", value = "b" }, { key = "a" } } },
}
local ALL_WITH_PRODUCER_7_ABORTED = { 0, 0, 0, 7, 0, 0, 0, 0, 0 }

local aborted = encode(RECORDS, { producer_id = 7, transactional = true })
local marker = encode({ { key = "\0\0\0\0" } }, { producer_id = 7, base_offset = 2 })
marker = marker:sub(1, 22) .. "\48" .. marker:sub(24) -- transactional and control
local committed = encode(RECORDS, { producer_id = 7, transactional = true, base_offset = 3 })
seed("batches", ALL_WITH_PRODUCER_7_ABORTED, aborted .. marker .. committed)

for i, codec in ipairs(CODECS) do
  local batch = encode(RECORDS, { compression_type = codec })
  local second = encode(RECORDS, { compression_type = codec, base_offset = 2 })
  seed("batches", ALL_WITH_PRODUCER_7_ABORTED, batch .. second)
  local packed = batch:sub(BATCH_HEADER_SIZE + 1)
  local xerial = "\130SNAPPY\0\0\0\0\1\0\0\0\1" .. sized(packed):rep(2)
  seed("compression", { i - 1, 20, 3 }, packed)
  seed("compression", { i - 1, 20, 3 }, (codec == "snappy" and xerial or packed):rep(2))
end
