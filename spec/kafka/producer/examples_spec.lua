local files = require "spec.support.files"
local process = require "spec.support.process"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"

describe("examples/dead_letter.lua", function()
  local SMALL = { configs = { ["max.message.bytes"] = 1000 } }
  local LARGE = ("x"):rep(2000)

  local function run(cluster, topic, dead_letters)
    local script = files.root .. "/examples/dead_letter.lua"
    local argv = { files.root .. "/tools/lua", script, cluster.bootstrap_servers }
    argv[4], argv[5] = topic, dead_letters
    return process.run(argv, { stdin = "one\n" .. LARGE .. "\ntwo\n" })
  end

  it("moves what the topic refuses to the other topic", function()
    local cluster = real.shared()
    local topic, dead_letters = cluster:topic(SMALL), cluster:topic()
    assert.same({ status = 0, stdout = "", stderr = "" }, run(cluster, topic, dead_letters))
    assert.same({ "one", "two" }, read_back(cluster, topic))
    assert.same({ LARGE }, read_back(cluster, dead_letters))
    assert.matches("error=MESSAGE_TOO_LARGE", read_back(cluster, dead_letters, "%h")[1])
  end)

  it("fails when the other topic refuses it too", function()
    local cluster = real.shared()
    local result = run(cluster, cluster:topic(SMALL), cluster:topic(SMALL))
    assert.equal(1, result.status)
    assert.matches("1 record was not delivered", result.stderr)
  end)
end)
