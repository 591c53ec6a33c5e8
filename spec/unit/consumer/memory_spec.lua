local consuming = require "spec.support.consuming"
local ffi = require "ffi"
local kafka = require "kafmoon"
local process = require "spec.support.process"

-- The script reads the same 1 MB again and again, so that the mock stays small.
local SCRIPT = [[
  local kafka = require "kafmoon"
  local consumer = kafka.client { bootstrap_servers = %q }:consumer { fetch_max_wait_ms = 0 }
  consumer:assign { topic = "t", partition = 0, offset = 0 }
  local function resident_mb()
    return io.open("/proc/self/status"):read("*a"):match("VmHWM:%%s*(%%d+)") / 1024
  end
  local function read(passes, visit)
    for record in consumer:records() do
      visit(record)
      if record.offset == 9999 then
        passes = passes - 1
        consumer:seek(record, 0)
        if passes == 0 then consumer:stop() end
      end
    end
  end
  %s
]]

describe("a consumer's memory", function()
  local cluster

  local function fill(codec)
    cluster = consuming.mock()
    local records = {}
    for batch = 0, 9 do
      for i = 1, 1000 do
        records[i] = { value = ("%05d"):format(batch * 1000 + i - 1):rep(20) }
      end
      cluster:append("t", 0, kafka.batch.encode(records, { compression_type = codec }))
    end
  end

  local function run(body)
    local source = SCRIPT:format(cluster.bootstrap_servers, body)
    return process.output(process.lua(source), { timeout = 180 })
  end

  after_each(consuming.close_all)

  for _, codec in ipairs { "none", "zstd" } do
    it("does not pile up " .. codec .. " batches that nothing refers to", function()
      fill(codec)
      local growth = run [[
        local function nothing() end
        read(100, nothing)
        local before = resident_mb()
        read(200, nothing)
        print(resident_mb() - before)
      ]]
      assert.is_true(tonumber(growth) < 60, growth)
    end)

    it("keeps held " .. codec .. " records and their views valid after closing", function()
      fill(codec)
      local client, kept, views = consuming.client(cluster), {}, {}
      for round = 1, 4 do
        local consumer = client:consumer()
        consumer:subscribe "t"
        kept[round] = consuming.take(consumer, round * 2000)[round * 1111]
        views[round] = { kept[round]:value_view() }
        local batch = consumer:poll(30)
        assert(consumer:close())
        assert.is_nil(batch:records()())
        collectgarbage()
        collectgarbage()
      end
      assert(client:close())
      for round, record in ipairs(kept) do
        local expected = ("%05d"):format(round * 1111 - 1):rep(20)
        assert.same({ expected, expected }, { record.value, ffi.string(unpack(views[round])) })
      end
    end)
  end

  it("does not stall a script that keeps one record in 10,000", function()
    fill "none"
    local output = run [[
      local kept = {}
      read(100, function(record)
        if record.offset == 77 then table.insert(kept, record) end
      end)
      for _, record in ipairs(kept) do
        assert(record.value == ("00077"):rep(20))
      end
      print(#kept)
    ]]
    assert.equal("100\n", output)
  end)

  it("is not spent on records in a loop that compiles", function()
    fill "none"
    local output = run [[
      local function pass()
        local count = 0
        consumer:seek("t", 0, 0)
        while count < 10000 do
          for record in consumer:poll(60):records() do
            count = count + select(2, record:value_view()) / 100
          end
        end
      end
      local least = math.huge
      for _ = 1, 30 do
        collectgarbage()
        collectgarbage "stop"
        local before = collectgarbage "count"
        pass()
        least = math.min(least, (collectgarbage "count" - before) * 1024 / 10000)
      end
      print(least)
    ]]
    assert.is_true(tonumber(output) < 20, output .. " bytes for each record")
  end)

  it("is a forked child's own, and the parent reads on", function()
    fill "none"
    local output = run [[
      local ffi = require "ffi"
      ffi.cdef "int fork(void); int wait(int *status);"
      local next_record = consumer:records()
      local held = next_record()
      if ffi.C.fork() == 0 then
        read(1, function() end)
        assert(consumer:close())
        print("child", held.offset)
        os.exit(0)
      end
      ffi.C.wait(nil)
      print("parent", next_record().offset)
    ]]
    assert.equal("child\t0\nparent\t1\n", output)
  end)
end)
