local against = require "spec.support.against"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

describe("kafmoon run", function()
  local cluster, cli, topic

  before_each(function()
    cluster = real.shared()
    cli, topic = against(cluster), cluster:topic()
  end)

  local function start(source, ...)
    return cli.spawn { "-X", "linger.ms=60000", "run", process.temporary_file(source, ".lua"), ... }
  end

  it("flushes however the script ends", function()
    local endings = { { "", 0 }, { "os.exit(0)", 0 }, { "os.exit(7)", 7 }, { 'error "boom"', 1 } }
    for i, ending in ipairs(endings) do
      local source = "kafka.client{}:producer():send(arg[1], nil, arg[2]) " .. ending[1]
      assert.equal(ending[2], start(source, topic, i):wait().status)
    end
    assert.equal("1\n2\n3\n4\n", cli.read(topic))
  end)

  it("stops the manual's consumer on SIGTERM, flushes, commits and leaves", function()
    local source = files.read(files.root .. "/docs/cli.md"):match "```lua\n(.-)```"
    local output = cluster:topic()
    cli.write(topic, "a\nb\n")
    local child = start(
      source:gsub("\nend\n", "\nio.stderr:write(record.value)%0") .. "print 'ended'",
      topic,
      output
    )
    eventually(function()
      return child:stderr() == "ab"
    end)
    child:signal "TERM"
    assert.same({ status = 0, stdout = "ended\n", stderr = "ab" }, child:wait())
    assert.equal("A\nB\n", cli.read(output))
    local row = cli.json({ "groups", "shouting" })[1]
    assert.same({ 2, nil }, { row.offset, row.member_id })
  end)

  it("cancels a script that only sleeps, and flushes", function()
    local child =
      start("producer:send(arg[1], nil, 'kept') io.stderr:write 'ready' kafka.sleep(600)", topic)
    eventually(function()
      return child:stderr() == "ready"
    end)
    child:signal "INT"
    assert.equal(0, child:wait().status)
    assert.equal("kept\n", cli.read(topic))
  end)

  it("flushes when its output is closed", function()
    local script = process.temporary_file [[
      producer:send(arg[1], nil, "kept")
      while true do print(("x"):rep(9999)) kafka.sleep(0) end
    ]]
    local line = ("kafmoon -X linger.ms=60000 run %s %s | head -c 1"):format(script, topic)
    assert.same({ status = 0, stdout = "x", stderr = "" }, cli.shell(line):wait())
    assert.equal("kept\n", cli.read(topic))
  end)

  it("fails if a record is not delivered", function()
    topic = cluster:topic { configs = { ["max.message.bytes"] = 1000 } }
    for _, ending in ipairs { "", "os.exit(0)", "producer:flush()", "client:close()" } do
      local result = start('producer:send(arg[1], nil, ("x"):rep(2000)) ' .. ending, topic):wait()
      assert.equal(1, result.status, ending)
      assert.matches("MESSAGE_TOO_LARGE", result.stderr)
    end
  end)
end)
