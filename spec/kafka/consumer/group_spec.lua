local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local real = require "spec.support.kafka"
local system = require "system"
local tablex = require "pl.tablex"

local take = consuming.take
local PARTITIONS = 4

local KINDS = {
  ["cooperative-sticky"] = {},
  range = { partition_assignment_strategy = "range" },
  consumer = { group_protocol = "consumer" },
}

describe("a group", function()
  local cluster, client, topic, kind

  before_each(function()
    cluster, kind = real.shared(), {}
    client, topic = consuming.client(cluster), cluster:topic { partitions = PARTITIONS }
  end)
  after_each(consuming.close_all)

  -- Its `events` lists its callbacks, with the number of partitions in each.
  local function member(options, topics)
    local events, all = {}, { group_id = topic, heartbeat_interval_ms = 50, fetch_max_wait_ms = 50 }
    for _, name in ipairs { "assign", "revoke", "lost" } do
      all["on_" .. name] = function(partitions)
        table.insert(events, name .. " " .. #partitions)
      end
    end
    local consumer = client:consumer(tablex.update(tablex.update(all, kind), options or {}))
    assert(consumer:subscribe(topics or { topic }))
    consumer.events = events
    return consumer
  end

  local function await_shares(count, ...)
    for _, consumer in ipairs { ... } do
      eventually(function()
        return #consumer:assignment() == count, client.logged()
      end, 60)
    end
  end

  for name, options in tablex.sort(KINDS) do
    local function group_it(behaviour, test)
      it(("(%s) %s"):format(name, behaviour), function()
        if name == "consumer" then real.needs("4.0", "the consumer group protocol") end
        kind = options
        test()
      end)
    end

    group_it("hands partitions over and back, and each record is processed once", function()
      consuming.write(client, topic, PARTITIONS, 150)
      local seen, count = {}, 0
      local function work(consumer)
        for record in consumer:records() do
          local key = record.partition .. "/" .. record.offset
          assert(not seen[key], key .. " came twice")
          seen[key], count = true, count + 1
          kafka.sleep(0.001)
        end
      end
      local function await_count(wanted)
        eventually(function()
          return count >= wanted, count
        end, 60)
      end
      local first = member()
      local tasks = { kafka.spawn(work, first) }
      await_count(20)
      local second = member()
      tasks[2] = kafka.spawn(work, second)
      await_shares(2, second, first)
      consuming.write(client, topic, PARTITIONS, 50)
      await_count(count + 20)
      second:stop()
      tasks[2]:wait()
      assert(second:close())
      await_shares(4, first)
      await_count(PARTITIONS * 200)
      first:stop()
      assert(kafka.wait_all(tasks, 60))
      assert.equal(PARTITIONS * 200, count)
      assert.same({ "assign 2", "revoke 2" }, second.events)
      assert.equal(name == "range" and "revoke 4" or "revoke 2", first.events[2])
    end)

    group_it("is left by a member that closes while a rebalance waits for its batch", function()
      consuming.write(client, topic, PARTITIONS, 1)
      local busy = member { rebalance_grace_ms = 60000 }
      assert.is_true(busy:poll(60).count > 0)
      local other = member()
      eventually(function()
        return busy.engine.delivery.holds > 0
      end, 60)
      assert(busy:close())
      await_shares(PARTITIONS, other)
      take(other, PARTITIONS)
    end)

    group_it("starts when its topic appears", function()
      local consumer = member({}, { topic .. "-late" })
      eventually(function()
        return consumer:group_metadata().generation > 0
      end, 60)
      consuming.write(client, cluster:topic { name = topic .. "-late" }, 1, 1)
      assert.equal(topic .. "-late", take(consumer, 1)[1].topic)
    end)

    group_it("lets a static member restart without a rebalance", function()
      real.needs("2.3", "static membership")
      local stays, restarts = member { group_instance_id = "a" }, member { group_instance_id = "b" }
      await_shares(2, stays, restarts)
      local share, events = restarts:assignment(), #stays.events
      assert(restarts:close())
      restarts = member { group_instance_id = "b" }
      await_shares(2, restarts)
      assert.same(share, restarts:assignment())
      assert.equal(events, #stays.events)

      local twin = member { group_instance_id = "b" }
      local err = consuming.next_error(name == "consumer" and twin or restarts)
      assert.matches("_INSTANCE_ID", err.name)
      assert.is_true(err.fatal)
    end)

    group_it("is left by a member that stops asking, which rejoins when it asks again", function()
      consuming.write(client, topic, 1, 1)
      local consumer = member { max_poll_interval_ms = 400 }
      take(consumer, 1)
      await_shares(0, consumer)
      assert.matches("asked for no record within max_poll_interval_ms %(400%)", client.logged())
      consuming.write(client, topic, 1, 1)
      take(consumer, 1)
      assert.same({ "assign 4", "lost 4", "assign 4" }, { unpack(consumer.events, 1, 3) })
    end)
  end

  it("loses no partitions while members come and go between rapid heartbeats", function()
    kind = { heartbeat_interval_ms = 1 }
    local leader = member()
    for _ = 1, 3 do
      await_shares(PARTITIONS, leader)
      local other = member()
      await_shares(2, other, leader)
      assert(other:close())
    end
    assert.not_matches("lost", table.concat(leader.events))
  end)

  it("follows a pattern, and a change of subscription", function()
    client = consuming.client(cluster, { metadata_max_age_ms = 200 })
    local consumer = member({}, { pattern = "^" .. topic:gsub("%-", "%%-") .. "%." })
    consuming.write(client, cluster:topic { name = topic .. ".a" }, 1, 1)
    assert.equal(topic .. ".a", take(consumer, 1)[1].topic)
    assert(consumer:subscribe { topic })
    await_shares(PARTITIONS, consumer)
    assert.equal(1, consumer:committed(topic .. ".a", 0))
  end)

  it("uses an assignor written in Lua", function()
    kind = {
      partition_assignment_strategy = {
        name = "last-only",
        assign = function(members, counts)
          return { [members[1].id] = { { topic = topic, partition = counts[topic] - 1 } } }
        end,
      },
    }
    consuming.write(client, topic, PARTITIONS, 1)
    local consumer = member()
    assert.equal(PARTITIONS - 1, take(consumer, 1)[1].partition)
    assert.equal(1, #consumer:assignment())
  end)

  it("lets on_assign wait and seek before any record is handed out", function()
    consuming.write(client, topic, PARTITIONS, 5)
    local consumer = member {
      on_assign = function(partitions, own)
        kafka.sleep(0.1)
        assert.equal("DEADLOCK", select(2, own:poll(0)).name)
        assert(own:seek(partitions, 4))
      end,
    }
    for _, record in ipairs(take(consumer, PARTITIONS)) do
      assert.equal(4, record.offset)
    end
  end)

  it("is left by a member whose callback raises", function()
    stub(require "kafmoon.log", "write")
    finally(function()
      require("kafmoon.log").write:revert()
    end)
    local err = consuming.next_error(member {
      on_assign = function()
        error("no database")
      end,
    })
    assert.matches("on_assign failed.*no database", err.message)
    await_shares(PARTITIONS, member())
  end)

  it("hands out no record of a revoked partition, even from a batch in hand", function()
    consuming.write(client, topic, PARTITIONS, 5)
    local slow = member { rebalance_grace_ms = 50, enable_auto_commit = false }
    assert.equal(PARTITIONS * 5, slow:lag().total)
    kafka.sleep(0.3)
    local batch = slow:poll(60)
    local other = member { enable_auto_commit = false }
    await_shares(2, slow, other)
    local own = tablex.makeset(tablex.imap(function(item)
      return item.partition
    end, slow:assignment()))
    for record in batch:records() do
      assert.is_true(own[record.partition])
    end
    assert.equal(10, #take(other, 10))
  end)

  it("fails processed_offsets once a partition has gone with uncovered records", function()
    consuming.write(client, topic, PARTITIONS, 1)
    local consumer = member { enable_auto_commit = false }
    take(consumer, PARTITIONS)
    await_shares(2, member { enable_auto_commit = false }, consumer)
    assert.equal("PARTITIONS_LOST", select(2, consumer:processed_offsets()).name)
    assert(consumer:rewind())
    assert.equal(0, take(consumer, 2)[2].offset)
    assert.equal(2, #consumer:processed_offsets())
  end)

  it(
    "keeps a member that waits, or works slowly through a batch, for longer than its session",
    function()
      consuming.write(client, topic, 1, 5040)
      local consumer, count = member { session_timeout_ms = 2000 }, 0
      for record in consumer:records(60) do
        count = count + 1
        if record.offset == 0 then kafka.sleep(2.2) end
        if record.offset > 5007 then system.sleep(0.1) end
        if record.offset == 5039 then consumer:stop() end
      end
      assert.equal(5040, count)
      assert.same({ "assign 4" }, consumer.events)
    end
  )

  it("names the blocked thread too when the session is the broker's own", function()
    real.needs("4.0", "the consumer group protocol")
    local setting = { name = "consumer.session.timeout.ms", value = "1500" }
    local resource = { resource_type = 32, resource_name = topic, configs = { setting } }
    assert(
      client:request("IncrementalAlterConfigs", { resources = { resource } }, { check = true })
    )
    kafka.sleep(0.3)
    await_shares(PARTITIONS, member { group_protocol = "consumer" })
    eventually(function()
      if client.logged():find("without this member, as the script blocked the thread") then
        return true
      end
      system.sleep(2.5)
      kafka.sleep(0.3)
    end, 60)
  end)

  it("tells a script that blocked the thread why it lost its partitions", function()
    consuming.write(client, topic, 1, 3)
    local consumer, offsets = member { session_timeout_ms = 1000 }, {}
    for record in consumer:records(60) do
      table.insert(offsets, record.offset)
      if #offsets == 1 then system.sleep(1.5) end
      if record.offset == 2 then consumer:stop() end
    end
    assert.same({ 0, 0, 1, 2 }, offsets)
    assert.matches("the script blocked the thread for about [%d.]+ s", client.logged())
    assert.same({ "assign 4", "lost 4", "assign 4" }, consumer.events)
  end)
end)
