local Link = require "spec.support.mock_link"
local batch = require "kafmoon.batch"
local codes = require "kafmoon.mock.codes"
local eventually = require "spec.support.eventually"
local messages = require "spec.support.messages"
local mock = require "kafmoon.mock"
local null = require "kafmoon.null"
local protocol = require "kafmoon.protocol"

describe("a mock broker", function()
  local cluster, link, topic_id

  local function start(options)
    if cluster then cluster:close() end
    cluster = assert(mock.cluster(options))
    topic_id = cluster:create_topic("orders", { partitions = 2 })
    link = Link.open(cluster, 1)
  end

  local function one(value, options)
    return batch.encode({ { value = value, timestamp_ms = tonumber(value) } }, options)
  end

  local function sequenced(sequence, epoch)
    return link:produce(
      one("1", { producer_id = 7, producer_epoch = epoch, base_sequence = sequence })
    )
  end

  local function fetch_request(wanted, max_wait_ms)
    wanted.partition_max_bytes = wanted.partition_max_bytes or 2 ^ 20
    local topics = { { topic = "orders", topic_id = topic_id, partitions = { wanted } } }
    return { max_wait_ms = max_wait_ms or 0, min_bytes = 1, topics = topics }
  end

  local function fetch(wanted)
    return link:ask("Fetch", fetch_request(wanted)).responses[1].partitions[1]
  end

  local function describe_topic(name, may_create)
    local request = { topics = { { name = name } }, allow_auto_topic_creation = may_create }
    return link:ask("Metadata", request).topics[1]
  end

  before_each(function()
    start { brokers = 3 }
  end)

  after_each(function()
    cluster:close()
  end)

  it("answers any request in every version that it offers", function()
    local random, answered = messages.random(4), 0
    for _, offer in ipairs(link:ask("ApiVersions", {}).api_keys) do
      local api = protocol.api(offer.api_key)
      for version = api.min_version, offer.max_version do
        for _ = 1, 5 do
          local body = messages.body(api.request, version, random)
          body.acks, body.max_wait_ms = 1, 0
          assert(link:ask(api.name, body, version))
          answered = answered + 1
        end
      end
    end
    assert.is_true(answered > 400)
  end)

  it("acts as an older one, and hangs up on a version that it does not offer", function()
    start { versions = { ApiVersions = 2, Metadata = 7, Fetch = false } }
    link:send("ApiVersions", {}, 4)
    link.waiting[1].decode = messages.one("ApiVersions", "response", 0).decode
    assert.equal(codes.UNSUPPORTED_VERSION, link:receive().error_code)
    local highest = {}
    for _, offer in ipairs(link:ask("ApiVersions", {}, 2).api_keys) do
      highest[protocol.api(offer.api_key).name] = offer.max_version
    end
    assert.same({ 7 }, { highest.Metadata, highest.Fetch })
    assert.same({ nil, "closed" }, { link:ask("Metadata", {}, 8) })
  end)

  it("creates a topic on first use, if both sides allow it", function()
    assert.equal(codes.UNKNOWN_TOPIC_OR_PARTITION, describe_topic("new", false).error_code)
    assert.equal(1, #describe_topic("new", true).partitions)
    assert.equal(codes.INVALID_TOPIC_EXCEPTION, describe_topic("no spaces", true).error_code)
    assert.equal(2, #link:ask("Metadata", { topics = null }).topics)
    start { auto_create_topics = false }
    assert.equal(codes.UNKNOWN_TOPIC_OR_PARTITION, describe_topic("new", true).error_code)
  end)

  it("gives a topic that is created again a new id and an empty log", function()
    link:produce(one "1")
    cluster:move_leader("orders", 0, 2)
    assert.equal(
      0,
      link:ask("DeleteTopics", { topics = { { name = "orders" } } }).responses[1].error_code
    )
    local request =
      { topics = { { name = "orders", num_partitions = 1, replication_factor = -1 } } }
    assert.are_not.equal(topic_id, link:ask("CreateTopics", request).topics[1].topic_id)
    assert.equal(codes.TOPIC_ALREADY_EXISTS, link:ask("CreateTopics", request).topics[1].error_code)
    assert.equal(codes.UNKNOWN_TOPIC_ID, fetch({}).error_code)
    assert.same(
      { leader = 1, leader_epoch = 0, start_offset = 0, end_offset = 0 },
      cluster:partition("orders", 0)
    )
  end)

  it("refuses a gap in a producer's sequence, and recognises its last five batches", function()
    for sequence = 0, 5 do
      assert.equal(sequence, sequenced(sequence).base_offset)
    end
    assert.equal(1, sequenced(1).base_offset)
    assert.equal(codes.OUT_OF_ORDER_SEQUENCE_NUMBER, sequenced(0).error_code)
    assert.equal(codes.OUT_OF_ORDER_SEQUENCE_NUMBER, sequenced(7).error_code)
    assert.equal(6, cluster:partition("orders", 0).end_offset)
  end)

  it("starts a new epoch at sequence 0, and fences the old one", function()
    sequenced(2 ^ 31 - 1, 0)
    assert.equal(1, sequenced(0, 0).base_offset)
    assert.equal(codes.OUT_OF_ORDER_SEQUENCE_NUMBER, sequenced(1, 1).error_code)
    assert.equal(2, sequenced(0, 1).base_offset)
    assert.equal(codes.INVALID_PRODUCER_EPOCH, sequenced(1, 0).error_code)
  end)

  it("refuses what is not one whole batch within the size limit", function()
    start { max_message_bytes = 100 }
    assert.equal(codes.MESSAGE_TOO_LARGE, link:produce(one(("x"):rep(100))).error_code)
    assert.equal(codes.INVALID_RECORD, link:produce(one("1"):sub(1, -2)).error_code)
    assert.equal("", cluster:read("orders", 0))
  end)

  it("names the leader when it is not the leader", function()
    cluster:move_leader("orders", 0, 3)
    local result, response = link:produce(one "1")
    assert.equal(codes.NOT_LEADER_OR_FOLLOWER, result.error_code)
    assert.same({ leader_id = 3, leader_epoch = 1 }, result.current_leader)
    assert.equal(cluster.brokers[3].port, response.node_endpoints[1].port)
    assert.equal(codes.FENCED_LEADER_EPOCH, fetch({ current_leader_epoch = 0 }).error_code)
    assert.equal(codes.UNKNOWN_LEADER_EPOCH, fetch({ current_leader_epoch = 2 }).error_code)
  end)

  it("does not answer acks=0, and hangs up if it fails", function()
    link:send("Produce", Link.produce_request(one "1", 0, 0), 12)
    link.waiting = {}
    assert.equal(1, fetch({}).high_watermark)
    link:send("Produce", Link.produce_request(one "1", 1, 0), 12)
    assert.same({ nil, "closed" }, { link:receive() })
  end)

  it("cuts a fetch at its limit, but gives the first batch whole", function()
    local size = #one "1"
    cluster:append("orders", 0, one "1" .. one "2" .. one "3")
    assert.equal(size, #fetch({ partition_max_bytes = 1 }).records)
    assert.equal(size + 5, #fetch({ partition_max_bytes = size + 5 }).records)
    assert.equal("3", batch.decode(fetch({ fetch_offset = 2 }).records)[1].value)
    cluster:delete_records("orders", 0, 1)
    assert.equal(codes.OFFSET_OUT_OF_RANGE, fetch({ fetch_offset = 0 }).error_code)
    assert.equal(codes.OFFSET_OUT_OF_RANGE, fetch({ fetch_offset = 4 }).error_code)
  end)

  it("holds a fetch until records come", function()
    link:send("Fetch", fetch_request({}, 60000))
    eventually(function()
      return cluster:requests("Fetch")[1]
    end)
    assert.is_true(link:is_silent())
    cluster:append("orders", 0, one "1")
    assert.equal(cluster:read("orders", 0), link:receive().responses[1].partitions[1].records)
  end)

  it("lists offsets by position and by time", function()
    cluster:append("orders", 0, one "10" .. one "30" .. one "20")
    for timestamp, offset in pairs { [-1] = 3, [-2] = 0, [-3] = 1, [11] = 1, [31] = -1 } do
      local request =
        { topics = { { name = "orders", partitions = { { timestamp = timestamp } } } } }
      assert.equal(offset, link:ask("ListOffsets", request).topics[1].partitions[1].offset)
    end
  end)

  it("says where an epoch ended, after a truncation too", function()
    cluster:append("orders", 0, one "1" .. one "2" .. one "3")
    cluster:truncate("orders", 0, 2)
    cluster:move_leader("orders", 0, 1)
    cluster:append("orders", 0, one "4" .. one "5")
    local request = { topics = { { topic = "orders", partitions = { { leader_epoch = 0 } } } } }
    assert.equal(2, link:ask("OffsetForLeaderEpoch", request).topics[1].partitions[1].end_offset)
  end)

  it("hands over its partitions when stopped, and listens on the same port again", function()
    local other = Link.open(cluster, 2)
    assert(other:ask("Metadata", {}))
    cluster:stop_broker(2)
    assert.same({ nil, "closed" }, { other:receive() })
    assert.is_nil(Link.open(cluster, 2))
    assert.equal(3, describe_topic("orders").partitions[2].leader_id)
    cluster:stop_broker(3, { elect = false })
    assert.equal(-1, describe_topic("orders").partitions[2].leader_id)
    assert(cluster:start_broker(2))
    assert.equal(0, Link.open(cluster, 2):produce(one "1", 1).error_code)
  end)
end)
