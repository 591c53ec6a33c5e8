local Scene = require "spec.support.scene"
local files = require "spec.support.files"
local kafka = require "kafmoon"
local script = require "spec.support.script"

describe("a script", function()
  local scene, cluster

  before_each(function()
    scene = Scene.new { brokers = 1 }
    cluster = scene.cluster
    cluster:create_topic "orders"
  end)

  after_each(function()
    scene:close()
  end)

  local function prints(expected, source, options)
    local result = script.run(cluster, source, options)
    assert.same({ status = 0, stdout = expected, stderr = "" }, result)
  end

  local function written()
    return cluster:partition("orders", 0).end_offset
  end

  it("opens nothing by loading kafmoon or making its objects, and sets no global", function()
    prints(
      "0\n",
      [[
      setmetatable(_G, { __newindex = function(_, name) error(name) end })
      rawset(_G, "lfs", false)
      local before, client = descriptors(), connect()
      client:producer() client:consumer() client:admin()
      print(descriptors() - before)
    ]]
    )
  end)

  it("gets an error from a wait that could never end", function()
    prints(
      "DEADLOCK\n",
      [[
      assert(connect():request "Metadata")
      local a, b
      a = kafka.spawn(function() b:wait() end)
      b = kafka.spawn(function() a:wait() end)
      print(select(2, a:wait()).name)
    ]]
    )
  end)

  it("does not wake up while its client is idle", function()
    local child = script.spawn(
      cluster,
      [[
      local client = connect()
      assert(client:metadata { "orders" })
      print "idle"
      kafka.sleep(1e6)
    ]]
    )
    script.await_output(child, "idle")
    local function switches()
      kafka.sleep(0.4)
      return files
        .read("/proc/" .. child.pid .. "/status")
        :match "\nvoluntary_ctxt_switches:%s*(%d+)"
    end
    assert.equal(assert(switches()), switches())
    child:signal "KILL"
    child:wait()
  end)

  it("that blocks for longer than any timeout still gets its replies", function()
    prints(
      "1\t1\n",
      [[
      local client, sent, unsent = connect { request_timeout_ms = 500 }
      assert(client:request("Metadata", {}, { node = 1 }))
      client:send("Metadata", {}, { node = 1, timeout = 0.5 }, function(_, e) sent = e or 1 end)
      require("kafmoon.native").km_loop_flush(require("kafmoon.runtime.loop").pointer)
      client:send("Metadata", {}, { node = 1, timeout = 0.5 }, function(_, e) unsent = e or 1 end)
      ffi.C.usleep(1.2e6)
      repeat client:poll(1) until sent and unsent
      print(sent, unsent)
    ]]
    )
  end)

  it("reads lines as they come, while tasks run", function()
    local child = script.spawn(
      cluster,
      [[
      kafka.spawn(function() kafka.sleep(0.01) print "task" end)
      for line in kafka.lines(io.stdin) do print("<" .. line .. ">") end
    ]],
      { stdin = true }
    )
    script.await_output(child, "task")
    child:write "one\r\n\ntw"
    script.await_output(child, "<>")
    child:write "o\nlast"
    child:close_stdin()
    assert.equal("task\n<one>\n<>\n<two>\n<last>\n", child:wait().stdout)
  end)

  describe("given a signal", function()
    it("runs its handler, which may wait", function()
      prints(
        "TERM\n",
        [[
        local got
        kafka.on_signal("SIGTERM", function(name) kafka.sleep(0.001) got = name end)
        ffi.C.raise(15)
        repeat kafka.sleep(0.001) until got
        print(got)
      ]]
      )
    end)

    it("sees Ctrl-C in its own code, whatever was running, and loses nothing", function()
      local child = script.spawn(
        cluster,
        [[
        local client, count = connect(), 0
        local producer = client:producer { linger_ms = 0 }
        local _, raised = pcall(function()
          while true do
            assert(producer:send("orders", nil, "v"))
            count = count + 1
            if count == 500 then print "busy" end
            assert(client:request "Metadata")
          end
        end)
        assert(client:close())
        print(raised:match "interrupted!", count)
      ]]
      )
      script.await_output(child, "busy")
      child:signal "INT"
      local result = child:wait()
      assert.equal("", result.stderr)
      assert.near(tonumber(result.stdout:match "interrupted!\t(%d+)") + 0.5, written(), 0.5)
    end)

    it("is not killed by writing to a socket that the broker has closed", function()
      cluster:fail { api = "Produce", error = "DISCONNECTED", times = math.huge }
      prints(
        "DISCONNECTED\n",
        [[
        local client, last = connect()
        client:on("log", tostring)
        local data = { { index = 0, records = ("x"):rep(4e6) } }
        local body = { acks = 1, topic_data = { { name = "orders", partition_data = data } } }
        for _ = 1, 5 do client:send("Produce", body, {}, function(_, err) last = err end) end
        client:close(30)
        print(last.name)
      ]]
      )
    end)
  end)

  describe("that ends without close", function()
    it("has its requests carried out and its callbacks run", function()
      prints(
        "2\n",
        [[
        local function count(t) local n = 0 for _ in pairs(t) do n = n + 1 end return n end
        local numbers = {}
        for i = 1, 500 do numbers["k" .. i] = i end
        count(numbers) -- compiled for other types than it meets below
        connect():send("Metadata", {}, function() print(count { a = "x", b = {} }) end)
      ]]
      )
    end)

    it("gives up after a bounded time, and says so", function()
      scene:hold "Metadata"
      local result = script.run(
        cluster,
        [[
        connect { exit_timeout_ms = 50 }:send("Metadata", {}, function(_, err) print(err.name) end)
      ]]
      )
      assert.equal("CLOSED\n", result.stdout)
      assert.matches("1 requests had not ended at exit", result.stderr)
    end)

    it("is told of the records that os.exit leaves behind", function()
      local result = script.run(
        cluster,
        [[
        connect():producer():send("orders", "k", "v")
        os.exit(0)
      ]]
      )
      assert.matches("1 record", result.stderr)
    end)
  end)

  it("that forks has a client in each process, and sends what it had buffered once", function()
    prints(
      "child\t0\nparent\n",
      [[
      local before, client = descriptors(), connect()
      local producer = client:producer { linger_ms = 10000 }
      assert(producer:send_sync("orders", nil, "first"))
      assert(producer:send("orders", nil, "buffered"))
      local pid = ffi.C.fork()
      if pid == 0 then
        print("child", descriptors() - before)
        assert(producer:send_sync("orders", nil, "child"))
        return assert(client:close())
      end
      ffi.C.waitpid(pid, nil, 0)
      assert(client:close())
      assert(client:stats().disconnects <= 1)
      print "parent"
    ]]
    )
    assert.equal(3, written())
  end)

  it("that runs out of descriptors gets errors, and recovers", function()
    prints(
      "Too many open files\nToo many open files\ntrue\n",
      [[
      ffi.cdef "int setrlimit(int, const uint64_t *), dup(int), close(int);"
      local client, held = connect(), {}
      client:on("log", tostring)
      ffi.C.setrlimit(7, ffi.new("uint64_t[2]", 64, 64))
      local function exhausted()
        for fd in function() local fd = ffi.C.dup(1) return fd >= 0 and fd or nil end do
          table.insert(held, fd)
        end
        local _, err = client:request("Metadata", {}, { fail_fast = true })
        print(err.message:match "Too many open files" or err)
        while held[1] do ffi.C.close(table.remove(held)) end
      end
      pcall(client.request, client, "Metadata", { wrong = 1 })
      exhausted()
      kafka.sleep(0)
      exhausted()
      print(client:request "Metadata" ~= nil)
    ]]
    )
  end)

  it("keeps its descriptors and memory through reconnects and dropped clients", function()
    prints(
      "0\ttrue\n",
      [[
      local client = connect { reconnect_backoff_ms = 1 }
      local function churn(rounds)
        for _ = 1, rounds do
          assert(connect():request "Metadata")
          client:disconnect(-1)
          assert(client:request("Metadata", {}, { node = -1 }))
        end
        for _ = 1, 4 do collectgarbage() kafka.sleep(0.001) end
        jit.flush() collectgarbage()
        return descriptors(), collectgarbage "count"
      end
      local descriptors_before, kilobytes_before = churn(150)
      local descriptors_after, kilobytes_after = churn(150)
      print(descriptors_after - descriptors_before, kilobytes_after - kilobytes_before < 150)
    ]]
    )
  end)
end)
