-- Runs what docs/repl.md and docs/cli.md show.
local Terminal = require "spec.support.terminal"
local command = require "spec.support.command"
local files = require "spec.support.files"
local real = require "spec.support.kafka"

local ADDRESS = "127%.0%.0%.1:9092"

-- Each session's arguments, and its entries with the lines that they are shown to print.
local function tour()
  local sessions, entry = {}, nil
  for block in files.read(files.root .. "/docs/repl.md"):gmatch "```console\n(.-)```" do
    for line in block:gmatch "[^\n]+" do
      if line:find "^%$ kafmoon " then
        table.insert(sessions, { arguments = line:sub(11) })
      elseif line:find "^kafmoon> " then
        entry = { typed = line:sub(10) }
        table.insert(sessions[#sessions], entry)
      elseif line:find "^     %.%.%. " then
        entry.typed = entry.typed .. "\n" .. line:sub(10)
      else
        table.insert(entry, line)
      end
    end
  end
  return sessions
end

-- Times, ports and the sizes of messages differ between runs.
local function steady(line)
  line = line:gsub("%d+%.%d+ m?s", "TIME"):gsub("%d+%.%d+", "N"):gsub("%d%d%d%d[%d:-]*", "N")
  line = line:gsub("%d+:%d+:%d+", "N"):gsub("#%d+ (%a+) v%d+, %d+ B", "%1")
  return (line:gsub("%s+", " "):gsub("^ ", ""))
end

local function follow(session, address)
  local terminal = Terminal.open({ rows = 100 }):start((session.arguments:gsub(ADDRESS, address)))
  finally(function()
    terminal:close()
  end)
  for _, entry in ipairs(session) do
    local printed = terminal:ask(entry.typed)
    assert.not_matches("error: ", printed, nil, true)
    local rest = "\n" .. printed:gsub("[^\n]+", steady) .. "\n"
    for _, line in ipairs(entry) do
      local _, stop = rest:find("\n" .. steady(line) .. "\n", 1, true)
      assert(stop, ("%s does not print\n%s\nbut\n%s"):format(entry.typed, line, printed))
      rest = rest:sub(stop)
    end
  end
  assert.equal(0, terminal:leave())
end

describe("the tour of the prompt", function()
  it("works on the mock", function()
    follow(tour()[1], "")
  end)

  it("works on Kafka", function()
    real.needs("3.8", "a group's type in a listing")
    assert.equal(2, #tour())
    follow(tour()[2], real.shared().bootstrap_servers)
  end)
end)

describe("the manual of the command line", function()
  it("opens with commands that work", function()
    local script = files.read(files.root .. "/docs/cli.md"):match "```sh\n(.-)```"
    local result =
      command.shell("set -e\n" .. script:gsub(ADDRESS, real.shared().bootstrap_servers)):wait(60)
    assert.same({ 0, "" }, { result.status, result.stderr })
    assert.matches(
      '^coffee\npartition .*\n +0 +1 +1 +1 +0 +2\n{"brokers":.*"name":"drinks"',
      result.stdout
    )
  end)
end)
