local Terminal = require "spec.support.terminal"
local command = require "spec.support.command"
local eventually = require "spec.support.eventually"
local free_port = require "spec.support.free_port"
local List = require "pl.List"
local mock = require "kafmoon.mock"
local process = require "spec.support.process"

describe("produce and consume", function()
  local cluster

  before_each(function()
    cluster = assert(mock.cluster())
    cluster:create_topic "t"
  end)

  after_each(function()
    cluster:close()
  end)

  local function spawn(words, stdin)
    return command.spawn(List({ "-b", cluster.bootstrap_servers }):extend(words), { stdin = stdin })
  end

  it("refuse input that would be misread", function()
    local cases = {
      { "\255\254a\0\n\0", "line 1: the input is UTF%-16" },
      { "a\rb\r", "line 1: the lines end in CR alone" },
      { ("x"):rep(3e6), "line 1: the line is over 1048576 bytes" },
      { ("x"):rep(1048570) .. "\n", "line 1: MESSAGE_TOO_LARGE" },
      { "no key\n", 'line 1: it has no key separator ":"', "-K:" },
    }
    for _, case in ipairs(cases) do
      local result = spawn({ "produce", "t", case[3] }, case[1]):wait()
      assert.equal(1, result.status)
      assert.matches(
        case[2] .. ".*\nkafmoon: sent: nothing; not sent: everything from line 1 on\n$",
        result.stderr
      )
    end
    assert.equal(0, cluster:partition("t", 0).end_offset)
  end)

  it("take a closed standard input for an empty one", function()
    local line = ("kafmoon -b %s produce t <&-"):format(cluster.bootstrap_servers)
    assert.equal(0, command.shell(line):wait().status)
    assert.equal(0, cluster:partition("t", 0).end_offset)
  end)

  it("end a slow pipe at a failed delivery", function()
    local child = spawn({ "produce", "t" }, true)
    child:write "a\n"
    eventually(function()
      return cluster:partition("t", 0).end_offset == 1
    end)
    cluster:fail { api = "Produce", error = "TOPIC_AUTHORIZATION_FAILED", times = math.huge }
    child:write "b\nc\n"
    local result = child:wait()
    assert.equal(1, result.status)
    assert.matches(
      "not sent: lines 2-3, and everything from line 4 on; sent: 1 record",
      result.stderr,
      1,
      true
    )
  end)

  it("say which lines are in doubt when a signal cannot wait for them", function()
    cluster:fail { api = "Produce", error = "TIMED_OUT", times = math.huge }
    local child = spawn({ "produce", "t", "-X", "exit.timeout.ms=100" }, "a\nb\n")
    eventually(function()
      return cluster:requests("Produce")[1]
    end)
    child:signal "TERM"
    local result = child:wait()
    assert.equal(1, result.status)
    assert.matches("perhaps sent: lines 1-2", result.stderr, 1, true)
  end)

  it("name an advertised address that cannot be reached", function()
    local port = free_port()
    cluster:intercept("Metadata", function(_, context)
      context:handle().brokers[1].port = port
    end)
    for _, name in ipairs { "produce", "consume" } do
      local result = spawn({ name, "t" }, "a\n"):wait()
      assert.equal(1, result.status)
      assert.matches(
        "^kafmoon: [^\n]*:" .. port .. "[^\n]*refused[^\n]*advertises[^\n]*\n$",
        result.stderr
      )
    end
  end)

  it("give up reading to the end when the broker goes away", function()
    cluster:append("t", 0, require("kafmoon.batch").encode { { value = "v" } })
    cluster:intercept("Fetch", function()
      cluster:stop_broker(1)
    end)
    local result = spawn({ "consume", "t", "-e", "-X", "default.api.timeout.ms=500" }):wait()
    assert.equal(1, result.status)
    assert.matches(cluster.bootstrap_servers, result.stderr, 1, true)
  end)

  it("show progress on a terminal", function()
    local pipe = process.temporary_path()
    process.output { "mkfifo", pipe }
    local writer = assert(io.open(pipe, "r+e"))
    local terminal = Terminal.open()
    terminal:type(("kafmoon -b %s produce t %s\n"):format(cluster.bootstrap_servers, pipe))
    writer:write(("line\n"):rep(1234))
    writer:flush()
    terminal:await "sending: 1,234 records"
    writer:close()
    assert.not_matches(
      "sending",
      terminal:await "\nsent to t: 1,234 records, 0.0 MB in [%d.]+ s\n%$$"
    )
    terminal:close()
  end)
end)
