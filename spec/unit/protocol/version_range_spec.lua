local ffi = require "ffi"
local messages = require "spec.support.messages"
local null = require "kafmoon.null"
local protocol = require "kafmoon.protocol"

local TOPIC_ID = "c2NyYXRjaC10b3BpYy1pZA"

local function range(name, body)
  return { protocol.api(name):version_range(body) }
end

local function complaint(name, body)
  local ok, message = pcall(range, name, body)
  assert.is_false(ok)
  return message:match("version_range_spec.lua:%d+: (.*)")
end

describe("a request's version range", function()
  it("is every stable version if nothing narrows it", function()
    assert.same({ 0, 13 }, range("Metadata", {}))
    assert.same({ 0, 5 }, range("InitProducerId", {}))
  end)

  it("follows whether a topic has a name, an id or both", function()
    assert.same({ 4, 12 }, range("Fetch", { topics = { { topic = "a" } } }))
    assert.same({ 13, 18 }, range("Fetch", { topics = { { topic_id = TOPIC_ID } } }))
    assert.same({ 4, 18 }, range("Fetch", { topics = { { topic = "a", topic_id = TOPIC_ID } } }))
  end)

  it("may drop ignorable fields and be unstable, when a version is asked for", function()
    local request = { topics = { { topic = "a" } }, rack_id = "r" }
    assert.same({ 11, 12 }, range("Fetch", request))
    assert.same({ 4, 18 }, { protocol.api("Fetch"):version_range(request, true) })
    assert.same({ 0, 6 }, { protocol.api("InitProducerId"):version_range({}, true) })
  end)

  it("starts where a null is allowed", function()
    assert.same({ 1, 13 }, range("Metadata", { topics = null }))
  end)

  it("reaches an unstable version only for a field that needs it", function()
    assert.same({ 6, 6 }, range("InitProducerId", { enable2_pc = true }))
  end)

  it("holds the version that any random request was made for", function()
    local random = messages.random(4)
    for _, message in ipairs(messages.all()) do
      if message.part == "request" and message.version <= message.api.max_version then
        local low, high =
          message.api:version_range(messages.body(message.fields, message.version, random))
        assert(low <= message.version and message.version <= high, message.name)
      end
    end
  end)

  it("names the two fields that no version has together", function()
    assert.equal(
      "no version of FindCoordinator fits: coordinator_keys needs v4 or later,"
        .. " and key needs v3 or earlier",
      complaint("FindCoordinator", { key = "a", coordinator_keys = { "a" } })
    )
  end)
end)

describe("a wrong request", function()
  it("gets the path to an unknown field, and a suggestion", function()
    assert.equal(
      'Metadata request has no field "topic"; did you mean "topics"?',
      complaint("Metadata", { topic = {} })
    )
    assert.equal(
      'Fetch field topics[1].partitions[2] has no field "fetchOffset";'
        .. ' did you mean "fetch_offset"?',
      complaint("Fetch", { topics = { { partitions = { {}, { fetchOffset = 1 } } } } })
    )
  end)

  it("gets the type that a field needs", function()
    assert.equal('Metadata request must be a table, not "a"', complaint("Metadata", "a"))
    assert.equal(
      'Metadata field topics[1] must be a table, not "a"',
      complaint("Metadata", { topics = { "a" } })
    )
    assert.matches(
      "topics must be a list, not a table",
      complaint("Metadata", { topics = { name = "a" } })
    )
    assert.matches("topics must be a list", complaint("Metadata", { topics = { {}, nil, {} } }))
    assert.matches("topics must be a list, not null", complaint("Fetch", { topics = null }))
    assert.matches(
      "group_id must be a string, not null",
      complaint("Heartbeat", { group_id = null })
    )
    assert.matches(
      "must be a boolean, not 1",
      complaint("Metadata", { allow_auto_topic_creation = 1 })
    )
    assert.matches("must be a uuid", complaint("Fetch", { topics = { { topic_id = "orders" } } }))
    local chain = { partition_data = { { records = { chain = 1, size = 1 } } } }
    assert.matches("records must be a string", complaint("Produce", { topic_data = { chain } }))
  end)

  it("gets the range of an integer", function()
    assert.equal(
      "Produce field acks must be an integer from -32768 to 32767, not 32768",
      complaint("Produce", { acks = 32768 })
    )
    for _, value in ipairs { 0.5, 0 / 0, math.huge, "1", 2 ^ 63, ffi.new("uint64_t", 1) } do
      assert.matches("must be an integer", complaint("InitProducerId", { producer_id = value }))
    end
    assert.same({ 3, 5 }, range("InitProducerId", { producer_id = ffi.new("int64_t", 2 ^ 62) }))
  end)

  it("gets the limit of a string", function()
    assert.same({ 0, 4 }, range("Heartbeat", { group_id = ("g"):rep(32767) }))
    assert.matches(
      "at most 32767 bytes, not 32768 bytes",
      complaint("Heartbeat", { group_id = ("g"):rep(32768) })
    )
  end)
end)
