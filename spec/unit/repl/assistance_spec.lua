local calls = require "kafmoon.repl.help.calls"
local completion = require "kafmoon.repl.completion"
local help = require "kafmoon.repl.help"
local kafka = require "kafmoon"
local List = require "pl.List"
local members = require "kafmoon.repl.members"
local mock = require "kafmoon.mock"
local Session = require "kafmoon.console.session"
local tablex = require "pl.tablex"
local terminal = require "kafmoon.display.terminal"

describe("at the prompt", function()
  local cluster, session, objects

  setup(function()
    cluster = assert(mock.cluster())
    cluster:create_topic "orders"
    session = Session.new { brokers = cluster.bootstrap_servers, set = {}, config = {} }
    local client = session:client()
    local consumer = client:consumer()
    consumer:subscribe { "orders" }
    objects = {
      kafka = kafka,
      client = client,
      admin = client:admin(),
      producer = client:producer(),
      consumer = consumer,
      batch = consumer:poll(0),
      record = kafka.batch.decode(kafka.batch.encode { { value = "v" } })[1],
      task = kafka.spawn(function() end),
      cluster = cluster,
    }
    for name, object in pairs(objects) do
      _G[name] = object
    end
  end)

  teardown(function()
    for name in pairs(objects) do
      _G[name] = nil
    end
    session:client():close()
    cluster:close()
  end)

  it("Tab finishes what the place calls for", function()
    for typed, finished in pairs {
      ["x = prod"] = "producer:",
      ["client:req"] = "request(",
      ["for r in consumer:rec"] = "records(",
      ["kafka.retry.exp"] = "exponential(",
      ["kafka.errors.NOT_LEADER"] = "NOT_LEADER_OR_FOLLOWER",
      ["record.times"] = "timestamp_",
      ["help(client.sta"] = "stats",
      ['client:request("listoff'] = 'ListOffsets"',
      ["client:request'Meta"] = "Metadata'",
      ['client:request("Fetch", { max_w'] = "max_wait_ms = ",
      ['client:send("Fetch",{\ntopics={{topic=",{",partitions={{},{fe'] = "fetch_offset = ",
      ['client:request("Fetch", { topics = { { topic = "o'] = 'orders"',
      ['client:request("Fetch", {}, { coord'] = "coordinator = ",
      ["client:producer { ling"] = "linger_ms = ",
      ['client:producer { compression_type = "z'] = 'zstd"',
      ['admin:create_topic("a", { repl'] = "replication_factor = ",
      ['consumer:subscribe { "a", "'] = 'orders"',
      ['tail"o'] = 'orders"',
      ['client:on("thr'] = 'throttle"',
      ['cluster:fail { error = "NOT_ENOUGH_REPLICAS_'] = 'NOT_ENOUGH_REPLICAS_AFTER_APPEND"',
      ['help("linger'] = 'linger_ms"',
      ["whi"] = "while",
      ["nothing.here.x"] = "x",
      ["f().x"] = "x",
      ["client:ado"] = "ado",
    } do
      assert.equal(finished, select(3, completion.complete(typed, session)), typed)
    end
  end)

  it("Tab calls none of the user's code", function()
    local touched = false
    _G.trap = setmetatable({}, {
      __index = function()
        touched = true
      end,
    })
    completion.complete("trap.a.b", session)
    _G.trap = nil
    assert.is_false(touched)
  end)

  it("help describes only functions that exist, with the options that they take", function()
    for kind, object in pairs(objects) do
      assert.equal(kind, members.kind(object) or "kafka")
      for _, entry in ipairs(calls.of[kind]) do
        assert.is_not_nil(members.resolve(entry.path), entry.path)
        if entry.example then assert(require("kafmoon.repl.chunks").compile(entry.example)) end
      end
    end
    for _, area in ipairs {
      "cluster",
      "topics",
      "configs",
      "offsets",
      "groups",
      "group_offsets",
      "acls",
      "users",
      "replicas",
    } do
      for name, call in pairs(require("kafmoon.admin." .. area).calls) do
        local taken = List(tablex.keys(call.options or {})):extend { "timeout", "retry" }
        local entry = assert(calls.by_name["admin:" .. name], name)
        assert.same(taken:sort(), List(calls.option_names(entry)):sort(), name)
      end
    end
  end)

  it("help has something to say of every subject, and of every error", function()
    for subject in pairs(help.subjects()) do
      local lines = help.lines(80, terminal.plain, subject)
      assert.matches("%a", lines[2], nil, nil, subject)
    end
  end)
end)
