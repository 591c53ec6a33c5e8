local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local take = consuming.take

describe("commits", function()
  local cluster, client, topic

  before_each(function()
    cluster = real.shared()
    client, topic = consuming.client(cluster), cluster:topic()
    consuming.write(client, topic, 1, 10)
  end)
  after_each(consuming.close_all)

  local function member(options)
    options = options or {}
    options.group_id = topic
    local consumer = client:consumer(options)
    assert(consumer:subscribe { topic })
    return consumer
  end

  local function committed()
    local offset, err = client:consumer({ group_id = topic }):committed(topic, 0)
    assert.is_nil(err)
    return offset
  end

  it("let a restart after one more record deliver that record, to kcat as well", function()
    local consumer = member()
    take(consumer, 10)
    assert(consumer:close())
    consuming.write(client, topic, 1, 1)
    consumer = member { enable_auto_commit = false }
    assert.equal(10, take(consumer, 1)[1].offset)
    assert(consumer:close())
    local kcat = { "kcat", "-qe", "-b", cluster.bootstrap_servers, "-f", "%o ", "-G", topic, topic }
    assert.equal("10 ", process.output(kcat))
  end)

  it("leave out the record in hand, on the timer and after break", function()
    local consumer = member { auto_commit_interval_ms = 20 }
    for record in consumer:records(60) do
      if record.offset == 4 then
        eventually(function()
          return committed() == 4
        end)
      end
      if record.offset == 6 then break end
    end
    assert(consumer:close())
    assert.equal(6, committed())
  end)

  it("cover a batch from poll only once the script is back, or closes", function()
    local consumer = member { auto_commit_interval_ms = 10, max_poll_records = 4 }
    for _ in consumer:poll(60):records() do
    end
    kafka.sleep(0.1)
    assert.equal(0, committed() or 0)
    for _ in consumer:poll(60):records() do
    end
    eventually(function()
      return committed() == 4
    end)
    assert(consumer:close())
    assert.equal(8, committed())
  end)

  it("never pass a batch that was not iterated", function()
    local consumer = member { max_poll_records = 4 }
    local skipped = consumer:poll(60)
    take(consumer, 6)
    assert(consumer:commit())
    assert.equal(0, committed())
    for _ in skipped:records() do
    end
    assert(consumer:commit())
    assert.equal(10, committed())
  end)

  it("by hand cover the record in hand, a given record, or given offsets", function()
    local consumer, kept = member { enable_auto_commit = false }, {}
    assert.is_nil(committed())
    for record in consumer:records(60) do
      table.insert(kept, record)
      if record.offset == 5 then break end
    end
    assert(consumer:commit())
    assert.equal(6, committed())
    assert(consumer:commit(kept[2]))
    assert.equal(2, committed())
    assert(consumer:commit { kept[4], kept[3] })
    assert.equal(4, committed())
    assert(consumer:commit { topic = topic, partition = 0, offset = 9 })
    assert.equal(6, take(consumer, 1)[1].offset)
    assert(consumer:rewind())
    assert.equal(9, take(consumer, 1)[1].offset)
    assert(consumer:close())
    assert.equal(9, committed())
  end)

  it("work for assigned partitions, and are made when those are replaced", function()
    local consumer = client:consumer { group_id = topic }
    consumer:assign { topic = topic, partition = 0 }
    take(consumer, 3)
    consumer:assign {}
    eventually(function()
      return committed() == 3
    end)
  end)

  local SCRIPT = [[
    local kafka = require "kafmoon"
    local consumer = kafka.client { bootstrap_servers = %q }:consumer { group_id = %q, %s }
    consumer:subscribe %q
    for record in consumer:records() do
      if record.offset == 4 then print "at 4" io.flush() %s end
    end
  ]]
  for name, case in pairs {
    ["an error"] = { 'error "no good"' },
    ["an error, though on_revoke commits"] = {
      'error "no good"',
      "on_revoke = function(_, c) assert(c:commit()) end",
    },
    ["Ctrl-C in a wait"] = { "kafka.sleep(60)", signal = "INT" },
    ["the end of the script"] = { "break" },
  } do
    it("at exit stop short of the record that met " .. name, function()
      local source = SCRIPT:format(cluster.bootstrap_servers, topic, case[2] or "", topic, case[1])
      local child = process.spawn(process.lua(source))
      eventually(function()
        return child:stdout() == "at 4\n", child:stderr()
      end, 60)
      if case.signal then child:signal(case.signal) end
      child:wait(60)
      assert.equal(4, committed())
      local group = assert(client:admin():describe_group(topic))
      assert.same({}, group.members)
    end)
  end
end)
