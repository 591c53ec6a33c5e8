local process = require "spec.support.process"
local producing = require "spec.support.producing"

describe("a script that produces", function()
  local cluster

  before_each(function()
    cluster = producing.cluster()
  end)
  after_each(producing.clean_up)

  local function run(options, body)
    local script = [[
      local kafka = require "kafmoon"
      local client = kafka.client { bootstrap_servers = %q, %s }
      local producer = client:producer()
      %s
    ]]
    return process.run(process.lua(script:format(cluster.bootstrap_servers, options, body)))
  end

  it("delivers when it ends without close", function()
    local result = run("linger_ms = 100000", [[producer:send("t", nil, "v")]])
    assert.same({ status = 0, stdout = "", stderr = "" }, result)
    assert.same({ "v" }, producing.values(cluster))
  end)

  it("delivers when it ends with an error", function()
    local result = run("", [[producer:send("t", nil, "v"); error "a bug"]])
    assert.equal(1, result.status)
    assert.same({ "v" }, producing.values(cluster), result.stderr)
  end)

  it("loses nothing by blocking for longer than the delivery timeout", function()
    local body = [[
      for _, value in ipairs { "unconnected", "connected" } do
        assert(producer:send("t", nil, value))
        os.execute "sleep 1.7"
        assert(producer:flush())
      end
    ]]
    assert.same({ status = 0, stdout = "", stderr = "" }, run("delivery_timeout_ms = 1000", body))
    assert.same({ "unconnected", "connected" }, producing.values(cluster))
  end)

  it("gives up after exit_timeout_ms, and says how many records were left", function()
    producing.hold(cluster, "Produce")
    local result =
      run("exit_timeout_ms = 200", [[for _ = 1, 3 do producer:send("t", nil, "v") end]])
    assert.matches("exiting with 3 records not acknowledged", result.stderr)
  end)

  it("says how many records os.exit leaves behind", function()
    local result =
      run("", [[producer:send("t", nil, "a"); producer:send("t", nil, "b"); os.exit(0)]])
    assert.matches("exiting with 2 records not acknowledged", result.stderr)
  end)

  it("has a producer id of its own after a fork, and leaves the parent's records alone", function()
    local result = run(
      "linger_ms = 100000",
      [[
        local ffi = require "ffi"
        ffi.cdef "int fork(void); int waitpid(int, int *, int);"
        assert(producer:send_sync("t", nil, "before"))
        assert(producer:send("t", nil, "buffered"))
        local child = ffi.C.fork()
        if child == 0 then
          assert(producer:send("t", nil, "child"))
          assert(client:close())
          return
        end
        ffi.C.waitpid(child, nil, 0)
        assert(producer:send_sync("t", nil, "parent"))
      ]]
    )
    assert.same({ status = 0, stdout = "", stderr = "" }, result)
    assert.same({ "before", "child", "buffered", "parent" }, producing.values(cluster))
    assert.equal(2, #cluster:requests "InitProducerId")
  end)

  it("has its loop of send compiled", function()
    local result = run(
      "",
      [[
        assert(producer:send_sync("t", "key", "value"))
        local lines, loops = {}, 0
        jit.flush()
        local function fill()
          for i = 1, 3000 do producer:send("t", "key", "value") end
        end
        jit.attach(function(what, trace, fn)
          if what == "start" then lines[trace] = fn end
          if what ~= "stop" or lines[trace] ~= fill then return end
          if require("jit.util").traceinfo(trace).linktype == "loop" then loops = loops + 1 end
        end, "trace")
        for _ = 1, 20 do
          fill()
          if loops > 0 then break end
          jit.flush()
        end
        print(loops > 0)
      ]]
    )
    assert.same({ status = 0, stdout = "true\n", stderr = "" }, result)
  end)
end)
