local against = require "spec.support.against"
local eventually = require "spec.support.eventually"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

describe("kafmoon produce", function()
  local cluster, cli, topic

  before_each(function()
    cluster = real.shared()
    cli, topic = against(cluster), cluster:topic()
  end)

  it("gives the same records however the file was saved", function()
    local forms = { "a\nb c\n", "a\r\nb c\r\n", "a\nb c", "\239\187\191a\r\n\r\n\nb c\r" }
    for _, form in ipairs(forms) do
      assert.equal("", cli.output { "produce", topic, process.temporary_file(form) })
    end
    assert.equal(("-1 a\n-1 b c\n"):rep(#forms), cli.read(topic, "%K %s\n"))
  end)

  it("takes keys, headers, a partition and a codec", function()
    topic = cluster:topic { partitions = 3 }
    local words =
      { "produce", topic, "-K", "\\t", "-H", "a=1", "-H", "b=x=y", "-p", "2", "-z", "lz4" }
    cli.output(words, { stdin = "k\tv\tw\n\tno key\n" })
    cli.output({ "produce", topic, "-k", "same", "-p", "2", "--keep-empty" }, { stdin = "x\n\n" })
    assert.equal(
      "2|1|k|v\tw|a=1,b=x=y\n2|-1||no key|a=1,b=x=y\n2|4|same|x|\n2|4|same||\n",
      cli.read(topic, "%p|%K|%k|%s|%h\n")
    )
  end)

  it("reads JSON Lines", function()
    local lines = {
      '{"key":"k","value":"caf\\u00e9","headers":{"z":"1","a":"2"},"timestamp_ms":1700000000000}',
      '{"key":12345678901234567890,"value":{"b":[], "a":1.50},"timestamp_ms":1700000000001}',
      "  ",
      '{"value":null,"key_base64":"/wA=","timestamp_ms":1700000000002}',
    }
    cli.output({ "produce", topic, "--json" }, { stdin = table.concat(lines, "\r\n") })
    assert.equal(
      'k|5|café|z=1,a=2|1700000000000\n12345678901234567890|18|{"b":[], "a":1.50}||1700000000001\n'
        .. "\255\0|-1|||1700000000002\n",
      cli.read(topic, "%k|%S|%s|%h|%T\n")
    )
  end)

  it("keeps a large input whole and in order", function()
    local lines = {}
    for i = 1, 100000 do
      lines[i] = i .. ("x"):rep(i % 5000 == 0 and 300000 or i % 97) .. "\n"
    end
    local input = table.concat(lines)
    cli.output({ "produce", topic }, { stdin = input })
    assert.is_true(input == cli.read(topic))
  end)

  it("delivers a slow pipe as it comes, and ends on SIGTERM", function()
    local child = cli.spawn({ "produce", topic }, { stdin = true })
    for _, step in ipairs { { "one\ntw", "one\n" }, { "o\n", "one\ntwo\n" } } do
      child:write(step[1])
      eventually(function()
        return cli.read(topic) == step[2]
      end)
    end
    child:signal "TERM"
    assert.same({ status = 0, stdout = "", stderr = "" }, child:wait())
  end)

  it("reports a bad line by its number, with what was and was not sent", function()
    local input = '{"value":"a"}\n\n{"value":"b"}\n{"valeu":"c"}\n{"value":"d"}\n'
    local result = cli.run({ "produce", topic, "--json" }, { stdin = input })
    assert.equal(1, result.status)
    assert.equal(
      'kafmoon: line 4: unknown field "valeu"; did you mean "value"?\n'
        .. "kafmoon: sent: 2 records, from lines 1-3; not sent: everything from line 4 on\n",
      result.stderr
    )
    assert.equal("a\nb\n", cli.read(topic))
  end)

  it("names the line that the broker refuses", function()
    topic = cluster:topic { configs = { ["max.message.bytes"] = 1000 } }
    local result = cli.run({ "produce", topic }, { stdin = "a\n" .. ("x"):rep(2000) .. "\nc\n" })
    assert.equal(1, result.status)
    assert.matches("MESSAGE_TOO_LARGE", result.stderr)
    assert.matches(
      "not sent: line 2; sent: 2 records, the rest of lines 1-3\n",
      result.stderr,
      1,
      true
    )
    assert.equal("a\nc\n", cli.read(topic))
  end)

  it("says what to do about a partition that the topic lacks", function()
    local input = { stdin = '{"value":"a","partition":4}\n' }
    local result = cli.run({ "produce", topic, "--json" }, input)
    assert.equal(1, result.status)
    assert.matches("line 1: .* has no partition 4; add %-%-repartition", result.stderr)
    cli.output({ "produce", topic, "--json", "--repartition" }, input)
    assert.equal("a\n", cli.read(topic))
  end)

  it("lets the broker create the topic, unless that is turned off", function()
    local name = topic .. "-new"
    local result = cli.run(
      { "produce", name, "-X", "allow.auto.create.topics=false" },
      { stdin = "a" }
    )
    assert.equal(1, result.status)
    assert.matches("does not exist", result.stderr)
    cli.output({ "produce", name }, { stdin = "b" })
    assert.equal("b\n", cli.read(name))
  end)
end)
