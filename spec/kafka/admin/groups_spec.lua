local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local HOUR_AGO = (os.time() - 3600) * 1000

local function column(field, rows, err)
  assert(not err, tostring(err))
  local values = {}
  for i, row in ipairs(rows) do
    values[i] = row[field] or false
  end
  return values
end

describe("admin, on real offsets and groups,", function()
  local cluster, client, admin, topic, group

  local function kcat(...)
    return { "kcat", "-b", cluster.bootstrap_servers, "-q", "-X", "fetch.wait.max.ms=20", ... }
  end

  local function listed()
    for _, entry in ipairs(assert(admin:list_groups())) do
      if entry.group_id == group then return entry end
    end
  end

  local function await_assignment()
    return eventually(function()
      local description, err = admin:describe_group(group)
      local member = description and description.members[1]
      return member and #member.assignment == 2 and description, err
    end, 60)
  end

  setup(function()
    cluster = real.shared_three()
    client = kafka.client { bootstrap_servers = cluster.bootstrap_servers }
    admin = client:admin()
  end)

  -- Partition 0 holds offsets 0 to 9, a second apart. Partition 1 is empty.
  before_each(function()
    topic = cluster:topic { partitions = 2 }
    group = "admin-" .. topic
    local records = {}
    for offset = 0, 9 do
      records[offset + 1] = { value = tostring(offset), timestamp_ms = HOUR_AGO + 1000 * offset }
    end
    local data = { { index = 0, records = kafka.batch.encode(records) } }
    local request =
      { acks = -1, timeout_ms = 30000, topic_data = { { name = topic, partition_data = data } } }
    assert(client:request("Produce", request, { leader = { topic, 0 }, check = true }))
  end)

  teardown(function()
    client:close()
  end)

  it("lists offsets by position and by time", function()
    assert.same({ 10, 0 }, column("offset", admin:list_offsets(topic)))
    assert.same({ 0, 0 }, column("offset", admin:list_offsets(topic, { at = "earliest" })))
    assert.same(
      { 3, false },
      column("offset", admin:list_offsets(topic, { timestamp_ms = HOUR_AGO + 2500 }))
    )
    local results, err = admin:list_offsets {
      { topic = topic, partition = 2 },
      { topic = topic, partition = 0 },
      "absent",
    }
    assert.same(
      { "UNKNOWN_TOPIC_OR_PARTITION", 2, 10 },
      { err.name, err.partition, results[2].offset }
    )
    assert.equal("absent", results[3].error.topic)
  end)

  it("finds the newest record", function()
    real.needs("3.0", "the offset of the newest record")
    assert.same({ 9, false }, column("offset", admin:list_offsets(topic, { at = "max_timestamp" })))
  end)

  it("deletes records", function()
    assert.same(
      { 8 },
      column("start_offset", admin:delete_records { topic = topic, partition = 0, offset = 8 })
    )
    assert.equal("8\n9\n", process.output(kcat("-C", "-e", "-t", topic)))
    assert.equal(
      "OFFSET_OUT_OF_RANGE",
      select(2, admin:delete_records(topic, { before = 11 })).name
    )
    assert.same(
      { 10, 0 },
      column("start_offset", admin:delete_records(topic, { before = "latest" }))
    )
  end)

  it("resets offsets in each way, within the log", function()
    local function reset(options)
      return column("offset", admin:reset_offsets(group, topic, options))
    end
    assert.same({ 10, 0 }, reset { to = "latest" })
    assert.same({ 7, 0 }, reset { shift_by = -3 })
    assert.same({ 10, 0 }, reset { offset = 99 })
    assert.same({ 0, 0 }, reset { to = "earliest" })
    assert.same({ 8, 0 }, reset { timestamp_ms = HOUR_AGO + 7500 })
    assert.same({ 1, 0 }, reset { offset = 1, validate_only = true })
    assert.same({ 8, 0 }, column("offset", admin:group_offsets(group)))
    assert.same({ 2, 0 }, column("lag", admin:group_lag(group)))
    assert.equal("8\n9\n", process.output(kcat("-e", "-G", group, topic), { timeout = 60 }))
  end)

  it("describes a classic group, and leaves it alone while it has members", function()
    local member = process.spawn(kcat("-X", "client.id=reader", "-G", group, topic))
    local description = await_assignment()
    assert.same(
      { "classic", "Stable", "range" },
      { description.type, description.state, description.assignor }
    )
    assert.same({ "reader", "127.0.0.1", { topic } }, {
      description.members[1].client_id,
      description.members[1].host,
      description.members[1].topics,
    })
    assert.equal("classic", listed().type)
    assert.same({ "reader", "reader" }, column("client_id", admin:group_lag(group)))
    assert.equal(
      "NON_EMPTY_GROUP",
      select(2, admin:reset_offsets(group, topic, { offset = 0 })).name
    )
    assert.equal("NON_EMPTY_GROUP", select(2, admin:delete_group(group)).name)
    member:signal "TERM"
    member:wait()
  end)

  it("describes and deletes a group of the consumer protocol", function()
    real.needs("4.0", "the consumer group protocol")
    local function heartbeat(request)
      request.group_id, request.member_id = group, "the-member"
      local how =
        { coordinator = { group = group }, check = true, retry = kafka.retry.exponential() }
      return assert(client:request("ConsumerGroupHeartbeat", request, how))
    end
    local reply = heartbeat {
      rebalance_timeout_ms = 60000,
      subscribed_topic_names = { topic },
      topic_partitions = {},
    }
    eventually(function()
      if reply.assignment and reply.assignment.topic_partitions[1] then return true end
      reply = heartbeat { member_epoch = reply.member_epoch }
    end)
    local description = await_assignment()
    assert.same({ "consumer", "consumer" }, { description.type, listed().type })
    assert.same(
      { { topic = topic, partition = 0 }, { topic = topic, partition = 1 } },
      description.members[1].assignment
    )
    assert.same({ 10, 0 }, column("end_offset", admin:group_lag(group)))
    heartbeat { member_epoch = -1 }
    assert.same({ 4, 0 }, column("offset", admin:reset_offsets(group, topic, { offset = 4 })))
    assert(admin:delete_group(group))
    assert.is_nil(listed())
  end)

  it("deletes offsets", function()
    real.needs("2.4", "deleting offsets")
    admin:reset_offsets(group, topic, { to = "latest" })
    assert.same(
      { 0 },
      column("partition", admin:delete_offsets(group, { topic = topic, partition = 0 }))
    )
    assert.same({ 1 }, column("partition", admin:group_offsets(group)))
  end)

  it("gives a result for each group", function()
    admin:reset_offsets(group, topic, { to = "latest" })
    local results, err = admin:describe_groups { "admin-absent", group }
    assert.same({ "GROUP_ID_NOT_FOUND", "Empty" }, { err.name, results[2].state })
    results, err = admin:delete_groups { "admin-absent", group }
    assert.same({ "GROUP_ID_NOT_FOUND", { group_id = group } }, { err.name, results[2] })
    assert.equal("GROUP_ID_NOT_FOUND", select(2, admin:group_lag(group)).name)
  end)
end)
