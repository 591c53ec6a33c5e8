local kafka = require "kafmoon"
local producing = require "spec.support.producing"

describe("partitioning", function()
  after_each(producing.clean_up)

  local function partition_of(producer, key)
    return assert(producer:send_sync("t", key, "v")).partition
  end

  it("hashes keys as Java does", function()
    local producer = producing.producer(producing.cluster { partitions = 97 })
    for key, hash in pairs {
      ["21"] = -973932308,
      foobar = -790332482,
      ["a-little-bit-long-string"] = -985981536,
      ["a-little-bit-longer-string"] = -1486304829,
      lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8 = -58897971,
      abc = 479470107,
    } do
      assert.equal(hash % 2 ^ 31 % 97, partition_of(producer, key))
    end
  end)

  it("hashes keys with CRC-32 when asked", function()
    local cluster = producing.cluster { partitions = 97 }
    local producer = producing.producer(cluster, { partitioner = "crc32" })
    assert.equal(0xcbf43926 % 97, partition_of(producer, "123456789"))
  end)

  it("sticks to a partition for null keys, and reaches each one that has a leader", function()
    local cluster = producing.cluster { partitions = 4 }
    cluster:move_leader("t", 2, -1)
    local records = {}
    for i = 1, 2000 do
      records[i] = { topic = "t", value = ("x"):rep(100) }
    end
    local results, err = producing.producer(cluster):send_batch(records, 30)
    assert.is_nil(err)
    local used, switches = {}, 0
    for i, result in ipairs(results) do
      used[result.partition] = true
      if i > 1 and result.partition ~= results[i - 1].partition then switches = switches + 1 end
    end
    assert.same({ [0] = true, [1] = true, [3] = true }, used)
    assert.is_true(switches < 20)
  end)

  it("asks a Lua function, also for records that were sent before the metadata came", function()
    local asked = {}
    local producer = producing.producer(producing.cluster { partitions = 5 }, {
      partitioner = function(key, count, topic)
        table.insert(asked, { key, count, topic })
        return #key
      end,
    })
    assert.equal(3, partition_of(producer, "abc"))
    assert.equal(1, partition_of(producer, "a"))
    assert.equal(4, assert(producer:send_sync("t", "a", "v", { partition = 4 })).partition)
    assert.same({ { "abc", 5, "t" }, { "a", 5, "t" } }, asked)
  end)

  it("fails only the record for which the function raises, waits or talks nonsense", function()
    local cluster = producing.cluster()
    local producer = producing.producer(cluster, {
      partitioner = function(key)
        if key == "raise" then error "a bug" end
        if key == "wait" then assert(kafka.sleep(0)) end
        return tonumber(key)
      end,
    })
    for _ = 1, 2 do
      local records = {}
      for i, key in ipairs { "0", "raise", "wait", "1", "0.5", "default" } do
        records[i] = { topic = "t", key = key, value = key }
      end
      local results = producer:send_batch(records)
      for i = 2, 5 do
        assert.equal("CALLBACK_FAILED", results[i].error.name)
      end
    end
    assert.same({ "0", "default", "0", "default" }, producing.values(cluster))
  end)

  it("finds a partition that was added after its last look", function()
    local cluster = producing.cluster()
    local producer, client = producing.producer(cluster)
    assert(producer:send_sync("t", nil, "v"))
    local grow = { topics = { { name = "t", count = 3 } }, timeout_ms = 1000 }
    assert(client:request("CreatePartitions", grow, { check = true }))
    assert.equal(2, assert(producer:send_sync("t", nil, "v", { partition = 2 })).partition)
  end)
end)
