local Terminal = require "spec.support.terminal"
local against = require "spec.support.against"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"
local stringx = require "pl.stringx"

describe("kafmoon consume", function()
  local cluster, cli, client, topic

  setup(function()
    cluster = real.shared()
    cli, client = against(cluster), kafka.client { bootstrap_servers = cluster.bootstrap_servers }
  end)

  teardown(function()
    client:close()
  end)

  before_each(function()
    topic = cluster:topic()
  end)

  local function send(records)
    for _, record in ipairs(records) do
      record.topic = topic
    end
    assert.is_nil(select(2, client:producer():send_batch(records)))
  end

  local function sorted(...)
    local lines = stringx.splitlines(cli.output { "consume", topic, "--until-end", ... })
    table.sort(lines)
    return table.concat(lines, " ")
  end

  local function committed(group)
    local first = assert(client:admin():group_offsets(group))[1]
    return first and first.offset or 0
  end

  it("prints exact bytes, with or without keys", function()
    cli.write(topic, "k:a\27[1m\255\n:b\n", "-K:")
    assert.equal("a\27[1m\255\nb\n", cli.output { "consume", topic, "-e" })
    assert.equal("k\ta\27[1m\255\n", cli.output { "consume", topic, "-K", "\\t", "--count", "1" })
  end)

  it("starts at an offset, a time or the last N of all partitions", function()
    topic = cluster:topic { partitions = 3 }
    local records, hour = {}, 3600000
    local start = (math.floor(os.time() / 3600) - 10) * hour
    for i, partition in ipairs { 0, 1, 0, 1, 1, 0, 0 } do
      records[i] = { value = tostring(i), partition = partition, timestamp_ms = start + i * hour }
    end
    send(records)
    assert.equal("5 6 7", sorted("--offset", "2"))
    assert.equal("4 5", sorted("--offset", "1", "--partition", "1"))
    assert.equal("4 5 6 7", sorted("--last", "4"))
    assert.equal("1 2 3 4 5 6 7", sorted("--last", "100"))
    assert.equal("", sorted("--last", "0"))
    assert.equal(
      "5 6 7",
      sorted("--since", os.date("!%Y-%m-%dT%H:%M:%SZ", start / 1000 + 5 * 3600))
    )
    assert.equal("", sorted("--since", "1m"))
    assert.equal("", sorted "--from-end")
    local result = cli.run { "consume", topic, "--offset", "5" }
    assert.equal(1, result.status)
    assert.matches("offset 5 is past the end", result.stderr)
  end)

  it("finds the last N behind markers and aborted records", function()
    local producer = client:producer { transactional_id = topic }
    for _, value in ipairs { "a", "b", "c", "aborted" } do
      assert(producer:begin())
      assert(producer:send_sync(topic, nil, value))
      assert(value == "aborted" and producer:abort() or producer:commit())
    end
    eventually(function()
      return client:admin():list_offsets(topic)[1].offset == 8
    end)
    assert.equal("b c", sorted("--last", "2"))
  end)

  it("copies any record exactly through JSON", function()
    topic = cluster:topic { partitions = 2 }
    local every_byte = {}
    for byte = 0, 255 do
      every_byte[byte + 1] = string.char(byte)
    end
    local headers =
      { { key = "a", value = "\255" }, { key = "a", value = kafka.null }, { key = "", value = "" } }
    send {
      {
        key = table.concat(every_byte),
        value = table.concat(every_byte, "", 1, 128),
        partition = 1,
      },
      { key = "", value = "", headers = headers, partition = 0 },
      { key = "tombstone", partition = 1, timestamp_ms = 1234567890123 },
      { value = "é世😀\194\155\r\n", partition = 0 },
      { value = "\237\160\128 \192\128", partition = 0 },
      { value = ("\0"):rep(500000), partition = 1 },
    }
    local copy = cluster:topic { partitions = 2 }
    local line = ("kafmoon consume %s -e --json | kafmoon produce %s --json"):format(topic, copy)
    assert.same({ status = 0, stdout = "", stderr = "" }, cli.shell(line):wait())
    local function dump(name)
      local rows = stringx.split(cli.read(name, "%p %o %T %K %k %S %s %h<END>"), "<END>")
      table.sort(rows)
      return rows
    end
    assert.equal(7, #dump(copy))
    assert.same(dump(topic), dump(copy))
  end)

  it("goes on in a group from where it stopped", function()
    cli.write(topic, "1\n2\n3\n4\n5\n")
    assert.equal("1\n2\n", cli.output { "consume", topic, "--group", topic, "--count", "2" })
    assert.equal(2, committed(topic))
    assert.equal("3\n4\n5\n", cli.output { "consume", topic, "--group", topic, "--until-end" })
    assert.equal(5, committed(topic))
  end)

  it("follows a topic, then commits and leaves on SIGTERM", function()
    local child = cli.spawn { "consume", topic, "--group", topic }
    cli.write(topic, "late\n")
    eventually(function()
      return child:stdout() == "late\n"
    end)
    child:signal "TERM"
    assert.same({ status = 0, stdout = "late\n", stderr = "" }, child:wait())
    assert.equal(1, committed(topic))
    assert.equal("Empty", client:admin():describe_group(topic).state)
  end)

  it("ends quietly when the pipe closes, and commits nothing unwritten", function()
    cli.write(topic, (("x"):rep(99) .. "\n"):rep(20000))
    local result = cli.shell(("kafmoon consume %s -g %s | head -n 1"):format(topic, topic)):wait()
    assert.same({ status = 0, stdout = ("x"):rep(99) .. "\n", stderr = "" }, result)
    assert.equal(0, committed(topic))
    assert.equal("Empty", client:admin():describe_group(topic).state)
  end)

  it("notices a closed pipe while the topic is idle", function()
    cli.write(topic, "only\n")
    local result = cli.shell(("kafmoon consume %s | head -n 1"):format(topic)):wait()
    assert.same({ status = 0, stdout = "only\n", stderr = "" }, result)
  end)

  it("fails on a full disk, and commits nothing", function()
    cli.write(topic, "lost\n")
    local result = cli.shell(("kafmoon consume %s -g %s -e >/dev/full"):format(topic, topic)):wait()
    assert.equal(1, result.status)
    assert.equal("kafmoon: cannot write the output: No space left on device\n", result.stderr)
    assert.equal(0, committed(topic))
  end)

  it("leaves the group in a properties file alone", function()
    cli.write(topic, "a\n")
    local file = process.temporary_file("group.id=" .. topic .. "\n")
    assert.equal("a\n", cli.output { "consume", topic, "-e", "-F", file })
    assert.equal(0, committed(topic))
  end)

  it("escapes control characters on a terminal", function()
    send { { value = "a\27[2Jb\n\194\155é" } }
    local terminal =
      Terminal.open { env = { KAFMOON_BOOTSTRAP_SERVERS = cluster.bootstrap_servers } }
    terminal:type(("kafmoon consume %s -e; kafmoon consume %s -e --json\n"):format(topic, topic))
    local screen = terminal:await '"headers"'
    terminal:close()
    assert.matches("\na\\x1b[2Jb\\n\\xc2\\x9bé\n", screen, 1, true)
    assert.matches('"a\\u001b[2Jb\\n\\u009bé"', screen, 1, true)
  end)

  it("says that a topic does not exist, and does not create it", function()
    local result = cli.run { "consume", "no-such-topic" }
    assert.equal(1, result.status)
    assert.matches("^kafmoon: [^\n]*topic no%-such%-topic does not exist\n$", result.stderr)
    assert.is_nil(client:admin():describe_topic "no-such-topic")
  end)
end)
