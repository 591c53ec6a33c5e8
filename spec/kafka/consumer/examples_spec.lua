local consuming = require "spec.support.consuming"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

local function example(name, ...)
  return { files.root .. "/tools/lua", files.root .. "/examples/" .. name, ... }
end

describe("the example", function()
  after_each(consuming.close_all)

  it("raw_million.lua writes and reads a million records, and kcat sees the same", function()
    local cluster = real.shared()
    local brokers, topic = cluster.bootstrap_servers, cluster:topic()
    local report = process.output(example("raw_million.lua", brokers, topic), { timeout = 180 })
    assert.matches("^wrote 1000000 records, %d+ per CPU%-second\nread 1000000 records", report)

    local value = ("kafmoon "):rep(13):sub(1, 100)
    local compare = [[kcat -Ceq -b "$1" -t "$2" -f '%o %k %s\n' |
      awk -v value="$3" '$0 == NR-1 " " NR-1 " " value { same++ } END { print same, NR }']]
    local counts = process.output(
      { "sh", "-c", compare, "sh", brokers, topic, value },
      { timeout = 180 }
    )
    assert.equal("1000000 1000000\n", counts)
  end)

  it("consumer.lua finishes its record on SIGTERM, commits and leaves the group", function()
    local cluster = real.shared()
    local client, topic = consuming.client(cluster), cluster:topic()
    consuming.write(client, topic, 1, 20000)
    local child = process.spawn(example("consumer.lua", cluster.bootstrap_servers, topic, topic))
    eventually(function()
      return child:stdout():find("offset 3\n"), child:stderr()
    end, 60)
    child:signal "TERM"
    local result = child:wait(60)
    assert.same({ 0, "" }, { result.status, result.stderr })
    local last = tonumber(result.stdout:match("(%d+)\n$"))
    assert.is_true(last < 19999)
    assert.equal(last + 1, client:consumer({ group_id = topic }):committed(topic, 0))
    assert.same({}, assert(client:admin():describe_group(topic)).members)
  end)
end)
