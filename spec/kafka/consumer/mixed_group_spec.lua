local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local PARTITIONS, PATIENCE, SESSION_MS = 6, 120, 4000

-- Every kind of member prints "PARTITION OFFSET" for each record.
local KAFMOON = [[
  local kafka = require "kafmoon"
  local client = kafka.client { bootstrap_servers = %q }
  local consumer = client:consumer {
    group_id = %q, session_timeout_ms = %d, heartbeat_interval_ms = 100,
    auto_commit_interval_ms = 200, %s
  }
  kafka.on_signal("TERM", function() consumer:stop() end)
  io.stdout:setvbuf "line"
  consumer:subscribe %q
  for record in consumer:records() do print(record.partition .. " " .. record.offset) end
  assert(consumer:close())
]]

describe("a group with other clients", function()
  local cluster, client, topic, children, written, writer

  before_each(function()
    cluster, children, written = real.shared(), {}, 0
    client, topic = consuming.client(cluster), cluster:topic { partitions = PARTITIONS }
    writer = kafka.spawn(function()
      while true do
        written = written + 5
        consuming.write(client, topic, PARTITIONS, 5)
        kafka.sleep(0.05)
      end
    end)
  end)

  after_each(function()
    writer:cancel()
    for _, child in ipairs(children) do
      child:signal "KILL"
    end
    consuming.close_all()
  end)

  local function start(argv, options)
    table.insert(children, process.spawn(argv, options))
    return children[#children]
  end

  local function ours(options)
    return start(
      process.lua(
        KAFMOON:format(cluster.bootstrap_servers, topic, SESSION_MS, options or "", topic)
      )
    )
  end

  local function java(...)
    local settings = { "bootstrap.servers=" .. cluster.bootstrap_servers, "group.id=" .. topic }
    table.move(
      { "auto.offset.reset=earliest", "auto.commit.interval.ms=200", ... },
      1,
      9,
      3,
      settings
    )
    return start(process.java("GroupMember", topic, unpack(settings)), { stdin = true })
  end

  local function classic_java(assignor)
    local strategy = "partition.assignment.strategy=org.apache.kafka.clients.consumer." .. assignor
    return java(strategy, "session.timeout.ms=" .. SESSION_MS, "heartbeat.interval.ms=100")
  end

  local function kcat(strategy)
    local argv = { "kcat", "-u", "-b", cluster.bootstrap_servers, "-f", "%p %o\n" }
    for _, setting in ipairs {
      "partition.assignment.strategy=" .. strategy,
      "auto.offset.reset=earliest",
      "enable.auto.offset.store=false", -- or on SIGTERM it commits a record that it never printed
      "heartbeat.interval.ms=100",
      "session.timeout.ms=" .. SESSION_MS,
    } do
      table.move({ "-X", setting }, 1, 2, #argv + 1, argv)
    end
    return start(table.move({ "-G", topic, topic }, 1, 3, #argv + 1, argv))
  end

  -- Waits until each member reads the newest records of `count` partitions.
  local function await_shares(count, ...)
    local members = { ... }
    eventually(function()
      local since = written
      local function shares()
        local counts, total = {}, 0
        for i, child in ipairs(members) do
          assert(child:running(), child:stderr())
          counts[i] = 0
          for _ in ("\n" .. child:stdout()):gmatch("\n(%d+) " .. since .. "%f[\n]") do
            counts[i], total = counts[i] + 1, total + 1
          end
        end
        return total >= PARTITIONS and counts
      end
      local counts = eventually(shares, PATIENCE)
      local expected = (" " .. count):rep(#members):sub(2)
      return table.concat(counts, " ") == expected, table.concat(counts, " ")
    end, PATIENCE)
  end

  local function leave(child)
    if child.input then
      child:write "leave\n"
    else
      child:signal "TERM"
    end
    local result = child:wait(PATIENCE)
    assert.equal(0, result.status, result.stderr)
  end

  local function assert_all_processed()
    local last = written - 1
    eventually(function()
      local seen = {}
      for _, child in ipairs(children) do
        for line in child:stdout():gmatch "[^\n]+" do
          seen[line] = true
        end
      end
      for partition = 0, PARTITIONS - 1 do
        for offset = 0, last do
          if not seen[partition .. " " .. offset] then return false, partition .. " " .. offset end
        end
      end
      return true
    end, PATIENCE)
  end

  -- The first member of a classic group leads it for as long as it stays.
  local function take_turns_leading(theirs, options)
    local first = ours(options)
    await_shares(6, first)
    local other = theirs()
    await_shares(3, first, other)
    leave(first)
    await_shares(6, other)
    local follower = ours(options)
    await_shares(3, follower, other)
    return follower, other
  end

  it(
    "works with Java's cooperative-sticky as leader and follower, and when Java is killed",
    function()
      local follower, other = take_turns_leading(function()
        return classic_java "CooperativeStickyAssignor"
      end)
      other:signal "KILL"
      await_shares(6, follower)
      assert_all_processed()
    end
  )

  it("works with Java's range as leader and follower, and when kafmoon is killed", function()
    local follower, other = take_turns_leading(function()
      return classic_java "RangeAssignor"
    end)
    follower:signal "KILL"
    await_shares(6, other)
    assert_all_processed()
  end)

  for _, strategy in ipairs { "roundrobin", "cooperative-sticky" } do
    it("works with kcat's " .. strategy .. " as leader and follower", function()
      local follower, other = take_turns_leading(function()
        return kcat(strategy)
      end, ("partition_assignment_strategy = %q"):format(strategy))
      leave(other)
      await_shares(6, follower)
      assert_all_processed()
    end)
  end

  it(
    "works with Java under the consumer protocol, as members join, leave and are killed",
    function()
      real.needs("4.0", "the consumer group protocol")
      local setting = { name = "consumer.session.timeout.ms", value = tostring(SESSION_MS) }
      local resource = { resource_type = 32, resource_name = topic, configs = { setting } }
      assert(
        client:request("IncrementalAlterConfigs", { resources = { resource } }, { check = true })
      )
      local options = 'group_protocol = "consumer"'
      local other, first, second = java "group.protocol=consumer", ours(options), ours(options)
      await_shares(2, other, first, second)
      first:signal "KILL"
      await_shares(3, other, second)
      leave(other)
      await_shares(6, second)
      assert_all_processed()
    end
  )
end)
