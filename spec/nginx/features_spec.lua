local eventually = require "spec.support.eventually"
local fixture = require "spec.nginx.fixture"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"

describe("from nginx to Kafka", function()
  local cluster

  local function start(settings)
    cluster = real.shared()
    settings.bootstrap_servers = cluster.bootstrap_servers
    return fixture.nginx(settings)
  end

  after_each(fixture.clean_up)

  it("the crc32 partitioner places keys as ngx.crc32_short does", function()
    local server = start {}
    local source = [[
      local producer = kafka.client(options { partitioner = "crc32" }):producer()
      for i = 0, 99 do
        local key = ("k"):rep(i)
        assert(producer:send(..., key, tostring(ngx.crc32_short(key) % 7)))
      end
      assert(producer:flush())
    ]]
    local topic = cluster:topic { partitions = 7 }
    server:run(source, topic)
    local lines = read_back(cluster, topic, "%p %s")
    assert.equal(100, #lines)
    for _, line in ipairs(lines) do
      assert.matches("^(%d) %1$", line)
    end
  end)

  it("a handler can create a topic, commit a transaction and read it", function()
    local server = start {}
    local values = server:run [[
      local client = kafka.client(options())
      assert(client:admin():create_topic("from-nginx", { partitions = 1 }))
      assert(client:producer { transactional_id = "nginx" }:transaction(function(txn)
        txn:send("from-nginx", nil, "1")
        ngx.sleep(0.001)
        txn:send("from-nginx", nil, "2")
      end))
      local consumer, values = client:consumer(), {}
      consumer:subscribe { "from-nginx" }
      for record in consumer:records() do
        values[#values + 1] = record.value
        if #values == 2 then consumer:stop() end
      end
      assert(client:close())
      return values
    ]]
    assert.same({ "1", "2" }, values)
    assert.same({ "1", "2" }, read_back(cluster, "from-nginx"))
    assert.same({}, server:errors())
  end)

  describe("after an HTTP client hangs up", function()
    local function abort_inside(source)
      local topic = real.shared():topic()
      local server = start {
        init = ([[
          TOPIC, client = %q, kafka.client(options())
          producer = client:producer { transactional_id = TOPIC, transaction_timeout_ms = 1500 }
          consumer = client:consumer()
        ]]):format(topic),
        http = "lua_check_client_abort on;",
        server = ("location = /abort { content_by_lua_block { %s } %s }"):format(
          source,
          "log_by_lua_block { state.aborted = true }"
        ),
      }
      local request = server:begin "/abort"
      fixture.await(server, "state.inside")
      request:abort()
      fixture.await(server, "state.aborted")
      return server, topic
    end

    it("a consumer that it polled serves the next request", function()
      local server = abort_inside [[
        consumer:subscribe { TOPIC }
        state.inside = true
        consumer:poll(3600)
      ]]
      local source = [[
        assert(client:producer():send_sync(TOPIC, nil, "v"))
        for record in consumer:records() do return record.value end
      ]]
      assert.equal("v", server:run(source))
    end)

    it("its transaction is not committed, and the producer goes on once it has expired", function()
      local server, topic = abort_inside [[
        producer:transaction(function(txn)
          txn:send_sync(TOPIC, nil, "abandoned")
          state.inside = true
          kafka.sleep(3600)
        end)
      ]]
      fixture.await(server, "producer:transaction(function(txn) txn:send(TOPIC, nil, 'next') end)")
      local values = eventually(function()
        local committed = read_back(cluster, topic)
        return committed[1] and committed
      end)
      assert.same({ "next" }, values)
    end)
  end)
end)
