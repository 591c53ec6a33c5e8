local buffer = require "string.buffer"
local ffi = require "ffi"
local messages = require "spec.support.messages"
local null = require "kafmoon.null"
local process = require "spec.support.process"
local protocol = require "kafmoon.protocol"

local TOPIC_ID = "c2NyYXRjaC10b3BpYy1pZA"

local function as_received(name, version, body, views)
  local bytes = messages.one(name, "response", version).encode(body)
  return assert(protocol.api(name):decode_response(version, bytes, #bytes, views)), bytes
end

describe("the protocol", function()
  it("finds an API by name or key", function()
    local api = protocol.api("InitProducerId")
    assert.equal(api, protocol.api(22))
    assert.same(
      { 0, 5, 6, 2 },
      { api.min_version, api.max_version, api.max_unstable_version, api.flexible_from }
    )
    assert.equal(math.huge, protocol.api("SaslHandshake").flexible_from)
    assert.is_nil(protocol.api("Nothing"))
    assert.is_nil(protocol.api(4))
  end)

  it("loads no message until it is used", function()
    local output = process.output(process.lua [[
      local protocol = require "kafmoon.protocol"
      for _, name in ipairs(protocol.names) do assert(protocol.api(name).max_version) end
      assert(protocol.api("Fetch").request)
      for name in pairs(package.loaded) do io.write(name:match("messages%.(.*)") or "") end
    ]])
    assert.equal("Fetch", output)
  end)
end)

describe("the codec", function()
  it("leaves out fields that the version lacks, and reads them as their defaults", function()
    local partition = { index = 1, log_start_offset = 7, current_leader = { leader_id = 2 } }
    local topic = { name = "a", topic_id = TOPIC_ID, partition_responses = { partition } }
    local old = as_received("Produce", 3, { responses = { topic } }).responses[1]
    assert.same({ "a", protocol.ZERO_UUID }, { old.name, old.topic_id })
    assert.same({
      index = 1,
      error_code = 0,
      base_offset = 0,
      log_append_time_ms = -1,
      log_start_offset = -1,
      record_errors = {},
    }, old.partition_responses[1])
    local new = as_received("Produce", 13, { responses = { topic } }).responses[1]
    assert.same({ "", TOPIC_ID }, { new.name, new.topic_id })
    assert.same({ leader_id = 2, leader_epoch = -1 }, new.partition_responses[1].current_leader)
  end)

  it("gives null as nil in a response, and as kafka.null where a request needs it", function()
    local response = as_received("Metadata", 12, { topics = { { name = null } } })
    assert.is_nil(response.topics[1].name)
    local request = messages.one("Metadata", "request", 12)
    assert.equal(null, request.decode(request.encode { topics = null }).topics)
    assert.same({}, request.decode(request.encode {}).topics)
  end)

  it("keeps 64-bit values exact, as numbers where a number can hold them", function()
    local function echo(value)
      return as_received("InitProducerId", 4, { producer_id = value }).producer_id
    end
    for _, value in ipairs { 0, -1, 2 ^ 31, -2 ^ 31 - 1, 2 ^ 32, 2 ^ 53 - 1, -2 ^ 53 } do
      assert.equal("number", type(echo(ffi.new("int64_t", value))))
      assert.equal(value, echo(value))
    end
    assert.equal("9007199254740993LL", tostring(echo(ffi.new("int64_t", 2 ^ 53) + 1)))
    assert.equal("-9223372036854775808LL", tostring(echo(-2 ^ 63)))
  end)

  it("skips tags that it does not know", function()
    local bytes = "\0\0\0\5" .. "\0\0" .. "\2" .. "\7\3abc" .. "\200\1\0"
    local response = protocol.api("Heartbeat"):decode_response(4, bytes, #bytes)
    assert.same({ throttle_time_ms = 5, error_code = 0 }, response)
  end)

  it("writes only the length of spliced records, and says where they go", function()
    local function request(first, second)
      local data = { { index = 0, records = first }, { index = 1, records = second } }
      return { acks = 1, topic_data = { { name = "a", partition_data = data } } }
    end
    local one, two, out, splices = ("x"):rep(300), "yz", buffer.new(), { count = 0 }
    local spliced = request({ chain = "one", size = #one }, { chain = "two", size = #two })
    protocol.api("Produce"):encode_request(9, spliced, out, splices)
    assert.same({ 2, "one", "two" }, { splices.count, splices[2], splices[4] })
    local rest = out:tostring()
    assert.equal(
      messages.one("Produce", "request", 9).encode(request(one, two)),
      rest:sub(1, splices[1])
        .. one
        .. rest:sub(splices[1] + 1, splices[3])
        .. two
        .. rest:sub(splices[3] + 1)
    )
  end)

  it("gives records as views into the reply", function()
    local records = { ("a"):rep(100000), "", ("b"):rep(511), "c" }
    local partitions = { [#records + 1] = { records = null } }
    for i, bytes in ipairs(records) do
      partitions[i] = { partition_index = i, records = bytes }
    end
    local response, reply =
      as_received("Fetch", 16, { responses = { { partitions = partitions } } }, true)
    local start, read = ffi.cast("const uint8_t *", reply), response.responses[1].partitions
    for i, bytes in ipairs(records) do
      local view = read[i].records
      assert.equal(i, read[i].partition_index)
      assert.equal(bytes, ffi.string(view.pointer, view.length))
      assert.is_true(view.pointer > start and view.pointer < start + #reply)
    end
    assert.is_nil(read[#records + 1].records)
  end)

  it("reads a group member's struct of a later version, with bytes after it", function()
    local struct = protocol.struct("ConsumerProtocolSubscription")
    local bytes = struct:encode(3, { topics = { "a" }, rack_id = "r" })
    local subscription, size = struct:decode(9, bytes .. "more")
    assert.same({ { "a" }, "r", #bytes }, { subscription.topics, subscription.rack_id, size })
    assert.is_nil(struct:decode(3, bytes:sub(1, -2)))
    assert.is_nil(struct:decode(-1, bytes))
  end)
end)
