local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local producing = require "spec.support.producing"

describe("kafka.shared_producer", function()
  local cluster, name, made

  before_each(function()
    cluster = producing.cluster()
    name, made = cluster.bootstrap_servers, {}
  end)
  after_each(function()
    for producer in pairs(made) do
      producer.session.client:close(0)
    end
    producing.clean_up()
  end)

  local function get(options)
    options.bootstrap_servers = { cluster.bootstrap_servers }
    options.metadata_max_idle_ms = 50
    local producer = kafka.shared_producer(name, options)
    made[producer] = true
    return producer
  end

  it("gives the same producer for equal options, with the newest callbacks", function()
    local heard = {}
    local function with_callback(label)
      return get {
        on_error = function()
          table.insert(heard, label)
        end,
      }
    end
    local producer = with_callback "old"
    assert.equal(producer, with_callback "new")
    cluster:fail { api = "Produce", error = "INVALID_RECORD" }
    assert(producer:send("t", nil, "v"))
    assert(producer:flush())
    assert.same({ "new" }, heard)
  end)

  it("sends what the old one holds when the options change, and keeps it working", function()
    local old = get { linger_ms = 100000 }
    assert(old:send("t", nil, "1"))
    local new = get { linger_ms = 1 }
    assert.not_equal(old, new)
    eventually(function()
      return producing.values(cluster)[1]
    end)
    assert(new:send_sync("t", nil, "2"))
    assert(old:send_sync("t", nil, "3"))
    assert.same(producing.numbers(1, 3), producing.values(cluster))
  end)

  it("only flushes when one of its users closes it", function()
    assert(get({}):send("t", nil, "1"))
    assert(get({}):close())
    assert(get({}):send_sync("t", nil, "2"))
    assert.same(producing.numbers(1, 2), producing.values(cluster))
  end)

  it("is let go when idle, and an old handle still works", function()
    local old = get {}
    assert(old:send_sync("t", nil, "1"))
    eventually(function()
      return get {} ~= old
    end)
    assert(old:send_sync("t", nil, "2"))
    assert.same(producing.numbers(1, 2), producing.values(cluster))
  end)
end)
