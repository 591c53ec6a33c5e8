local command = require "spec.support.command"
local files = require "spec.support.files"
local nginx = require "spec.support.nginx"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

describe("the README's", function()
  local readme = files.read(files.root .. "/README.md")

  local function snippet(language)
    return assert(readme:match("```" .. language .. "\n(.-)```"))
  end

  after_each(nginx.stop_all)

  it("script and nginx location write to real Kafka", function()
    local cluster = real.start { nodes = 1 }
    finally(function()
      cluster:close()
    end)
    local source = snippet("lua"):gsub("127.0.0.1:9092", cluster.bootstrap_servers)
    assert.equal("alice\ttwo coffees\n", process.output(process.lua(source, { timeout = 90 })))

    local server =
      nginx.start { server = snippet "nginx", bootstrap_servers = cluster.bootstrap_servers }
    assert.same({ status = 200, body = "1\n" }, server:request "/order?user=bob&item=tea")
    local kcat = { "kcat", "-C", "-eqK:", "-t", "orders", "-b", cluster.bootstrap_servers }
    assert.equal("alice:two coffees\nbob:tea\n", process.output(kcat))
  end)

  it("prompt answers as shown", function()
    local session, typed = snippet("console"):gsub("^%$ bin/kafmoon %-%-mock\n", ""), ""
    local shown = session:gsub("kafmoon> ([^\n]*\n)", function(line)
      typed = typed .. line
      return ""
    end)
    assert.equal(shown, command.output({ "--mock" }, { stdin = typed }))
  end)

  it("table lists every page of the manual, and no other", function()
    local listed = {}
    for page in readme:match("## Manual.*"):gmatch "%(docs/(.-)%)" do
      table.insert(listed, page)
    end
    table.sort(listed)
    local pages = require("pl.dir").getfiles(files.root .. "/docs", "*.md")
    assert.same(pages:map(require("pl.path").basename):sort(), listed)
  end)
end)
