local Scene = require "spec.support.scene"
local batches = require "spec.support.batches"
local script = require "spec.support.script"

-- Not in spec/unit, since AddressSanitizer cannot run with its address space capped.
describe("with its memory capped", function()
  local scene, cluster

  before_each(function()
    scene = Scene.new { brokers = 1 }
    cluster = scene.cluster
    cluster:create_topic "orders"
  end)

  after_each(function()
    scene:close()
  end)

  local function run(megabytes, source)
    local cap = [[
      ffi.cdef "int setrlimit(int, const uint64_t *);"
      assert(ffi.C.setrlimit(9, ffi.new("uint64_t[2]", %d * 2 ^ 20)) == 0)
    ]]
    local result =
      script.run(cluster, cap:format(megabytes) .. source, { env = { KAFMOON_LOG = "off" } })
    assert.equal(0, result.status, result.stderr)
    return result.stdout
  end

  local function answer_metadata_with(change)
    cluster:intercept("Metadata", function(_, context)
      context:corrupt(change)
    end)
    return run(100, [[print(select(2, connect { request_timeout_ms = 500 }:request "Metadata"))]])
  end

  it("a client refuses a reply past max_response_bytes", function()
    assert.matches("^PROTOCOL_ERROR: .*over max_response_bytes", answer_metadata_with "\32\0\0\0")
  end)

  it("a client allocates nothing for a length that no bytes follow", function()
    assert.matches("^TIMED_OUT: .*no reply", answer_metadata_with "\15\255\255\255\0\0\0\1")
  end)

  it("a client allocates nothing for a count that no items follow", function()
    local output = answer_metadata_with(function(bytes)
      return "\0\0\0\14" .. bytes:sub(5, 13) .. "\255\255\255\255\7"
    end)
    assert.matches("^PROTOCOL_ERROR: .*malformed Metadata", output)
  end)

  it("a client refuses requests past max_queued_requests", function()
    scene:hold "ApiVersions"
    local output = run(
      100,
      [[
      local client, accepted = connect(), 0
      while true do
        local options = { timeout = accepted < 20000 and 60 or 0 }
        local ok, err = client:send("Metadata", {}, options, tostring)
        if not ok then print(accepted, err.name) break end
        accepted = accepted + 1
      end
      client:close(0)
    ]]
    )
    assert.equal("20000\tBUFFER_FULL\n", output)
  end)

  it("a producer refuses records past buffer_memory", function()
    scene:hold "Produce"
    local output = run(
      128,
      [[
      local client, value, refused = connect(), ("x"):rep(1000), 0
      local producer = client:producer { max_block_ms = 0 }
      for _ = 1, 3e5 do
        local _, err = producer:send("orders", nil, value)
        refused = refused + (err and err.name == "BUFFER_FULL" and 1 or 0)
      end
      client:close(0)
      print(refused)
    ]]
    )
    assert.is_true(tonumber(output) > 3e5 - 2 ^ 25 / 1000)
  end)

  it("a consumer refuses a batch that expands to 4 GB", function()
    local ZSTD, header, run_of_128_kb = 4, "\40\181\47\253\0\56", "\2\0\16x"
    local payload = header .. run_of_128_kb:rep(2 ^ 15) .. "\1\0\0"
    cluster:append("orders", 0, batches.build { attributes = ZSTD, count = 1, payload = payload })
    local output = run(
      400,
      [[
      local consumer = connect():consumer()
      consumer:subscribe { "orders" }
      print(select(2, pcall(consumer:records(30))))
    ]]
    )
    assert.matches("^BATCH_TOO_LARGE: .*orders", output)
  end)
end)
