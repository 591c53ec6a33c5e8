local command = require "spec.support.command"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local free_port = require "spec.support.free_port"
local List = require "pl.List"
local process = require "spec.support.process"
local socket = require "socket"

describe("the command", function()
  it("has a version and help", function()
    assert.equal("kafmoon " .. require "kafmoon.version" .. "\n", command.output { "--version" })
    assert.matches("\n   consume +Print", command.output { "--help" })
    assert.matches("\n   %-n, %-%-last N +Start", command.output { "consume", "--help" })
  end)

  it("starts through a link, from another folder, with no environment", function()
    local folder = process.temporary_directory()
    process.output { "ln", "-s", command.PATH, folder .. "/k" }
    files.write(folder .. "/argparse.lua", "error 'a stranger was loaded'")
    local env =
      command.environment { LUA_PATH = false, LUA_CPATH = false, BUILD = os.getenv "BUILD" }
    env.LD_PRELOAD = os.getenv "SANITIZER_RUNTIME"
    assert.matches(
      "^name ",
      process.output({ "./k", "--mock", "topics" }, { cwd = folder, env = env })
    )
  end)

  it("answers misuse with one line and status 2", function()
    local cases = {
      { "topics", "try %-%-mock" },
      { "topcs", "Did you mean 'topics'" },
      { "--mock consume", "missing argument 'topic'" },
      { "--mock consume t --count x", "whole number" },
      { "--mock consume t --last 1 --group g", "can not be used together" },
      { "--mock consume t --since 1700000000", "%-%-since takes" },
      { "--mock consume a/b", "no topic name" },
      { "--mock produce t -z zip", "one of none, gzip" },
      { "--mock -X ack=1 topics", 'did you mean "acks"' },
      { "--mock -X hunter2 topics", "%-X takes NAME=VALUE\n" },
      { "--mock -F /no/such/file topics", "/no/such/file" },
      { "-b host:port topics", "bootstrap_servers" },
      { "--mock request Metdata", 'did you mean "Metadata"' },
      { "--mock request Metadata {", "not JSON" },
      { '--mock request Metadata {"topcs":[]}', 'did you mean "topics"' },
      { '--mock request EndTxn {"producer_id":9007199254740993}', "in quotes" },
      { "run /no/such.lua", "cannot open /no/such.lua" },
    }
    for _, case in ipairs(cases) do
      local result = command.run(List.split(case[1], " "))
      assert.same({ 2, "" }, { result.status, result.stdout }, case[1] .. ": " .. result.stderr)
      assert.matches("^kafmoon: [^\n]*\n$", result.stderr)
      assert.matches(case[2], result.stderr)
    end
  end)

  local USERS = { "topics", "groups", "nodes", "request Metadata", "produce t", "consume t -g g" }

  local function expect_one_line(address, cause)
    local children = List(USERS):map(function(words)
      return command.spawn(
        List { "-b", address, "--timeout", "1" }:extend(List.split(words, " ")),
        { stdin = "a\n" }
      )
    end)
    for _, child in ipairs(children) do
      local result = child:wait()
      assert.equal(1, result.status)
      assert.matches("^kafmoon: [^\n]*\n$", result.stderr)
      assert.matches(address, result.stderr, 1, true)
      assert.matches(cause, result.stderr)
    end
  end

  it("names the address and the cause when nothing listens", function()
    expect_one_line("127.0.0.1:" .. free_port(), "Connection refused")
  end)

  it("gives up on a port that never answers", function()
    local port = free_port()
    local silent = assert(socket.bind("127.0.0.1", port))
    expect_one_line("127.0.0.1:" .. port, "TIMED_OUT")
    silent:close()
  end)

  it("takes options from the environment, a file, -X and -b, in rising order", function()
    local script =
      process.temporary_file "print(client.options.bootstrap_servers, client.options.client_id)"
    local file = process.temporary_file "bootstrap.servers=127.0.0.1:2\r\nclient.id=file\r\n"
    local function shown(...)
      local env = { KAFMOON_BOOTSTRAP_SERVERS = "127.0.0.1:1" }
      return command.output(List({ ... }):extend { "run", script }, { env = env })
    end
    assert.equal("127.0.0.1:1\tkafmoon\n", shown())
    assert.equal("127.0.0.1:2\tfile\n", shown("-F", file))
    assert.equal("127.0.0.1:3\tx\n", shown("-b", "127.0.0.1:3", "-X", "client.id=x", "-F", file))
  end)

  describe("run", function()
    it("passes on what follows the script, and finds modules beside it", function()
      local folder = process.temporary_directory()
      files.write(folder .. "/beside.lua", "return 'found'")
      local script = files.write(folder .. "/main.lua", "print(require 'beside', #arg, ...)")
      assert.equal(
        "found\t3\t--help\t-b\trun\n",
        command.output { "run", script, "--help", "-b", "run" }
      )
    end)

    it("keeps the command line's options from a client of another cluster", function()
      local source =
        "print(kafka.client { bootstrap_servers = cluster.bootstrap_servers }.options.client_id)"
      local words = { "--mock", "-X", "client.id=mine", "run", process.temporary_file(source) }
      assert.equal("kafmoon\n", command.output(words))
    end)

    it("shows an error with the script's own lines", function()
      local script = process.temporary_file("\nerror 'boom'", ".lua")
      local result = command.run { "run", script }
      assert.equal(1, result.status)
      assert.matches(
        "^kafmoon: [^\n]*:2: boom\nstack traceback:\n.*in main chunk\n$",
        result.stderr
      )
    end)

    it("ends a script that never waits at the second signal", function()
      local child =
        command.spawn { "run", process.temporary_file "io.stderr:write 'on' while true do end" }
      eventually(function()
        if child:stderr() == "on" then child:signal "TERM" end
        return not child:running()
      end)
      assert.equal(128 + 15, child.status)
    end)
  end)
end)
