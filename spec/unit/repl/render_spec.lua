local ffi = require "ffi"
local kafka = require "kafmoon"
local render = require "kafmoon.display.render"
local terminal = require "kafmoon.display.terminal"

local function shown(value, width)
  local lines, cut = render(value, width or 80, terminal.plain)
  return table.concat(lines, "\n"), cut
end

describe("printing", function()
  it("aligns a list of tables, wide characters included", function()
    local rows = { { name = "世界", id = 100, isr = { 1, 2 } }, { name = "a", id = 2 } }
    assert.equal("name   id  isr\n世界  100  1,2\na       2  -", (shown(rows)))
  end)

  it("names error codes, and keeps the digits of large numbers", function()
    local value = { error_code = 6, big = ffi.new("int64_t", 2 ^ 62) + 1, offset = 2 ^ 53 - 1 }
    assert.equal(
      "offset      9007199254740991\nbig         4611686018427387905\n"
        .. "error_code  NOT_LEADER_OR_FOLLOWER",
      (shown(value, 60))
    )
  end)

  it("lets no control character through, wherever it is", function()
    local bad = "\27[2J\255\n"
    local object = setmetatable({}, {
      __tostring = function()
        return bad
      end,
    })
    local values = { bad, { [bad] = bad }, { { [bad] = bad }, { [bad] = { bad } } }, object }
    for _, value in ipairs(values) do
      assert.matches("\\x1b[2J\\xff\\n", shown(value), 1, true)
      assert.not_matches("[\27\255]", (shown(value)))
    end
  end)

  it("shows records by their fields", function()
    local batch =
      kafka.batch.encode { { key = "k", value = "\0", headers = { a = "b" }, timestamp_ms = 5 } }
    assert.equal(
      "offset  timestamp_ms  key  value  headers\n" .. "     0             5  k    \\x00   a=b",
      (shown(kafka.batch.decode(batch)))
    )
  end)

  it("narrows the widest text to fit, and says so", function()
    local text, cut = shown({ { id = 1, value = ("é"):rep(100) } }, 20)
    assert.same({ "id  value\n 1  " .. ("é"):rep(15) .. "…", true }, { text, cut })
  end)

  it("sets counters side by side", function()
    local stats =
      { Fetch = { requests = 2, latency = { p50 = 0.00123456 } }, Produce = { requests = 10 } }
    assert.equal(
      "counter         Fetch  Produce\nlatency.p50  0.001235        -\n"
        .. "requests            2       10",
      (shown(stats))
    )
  end)

  it("ends on cycles and on great depth", function()
    local ring, deep = { name = "a" }, {}
    ring.inner = { back = ring }
    assert.equal('name   "a"\ninner\n  back  (the same as _)', (shown(ring)))
    for _ = 1, 10000 do
      deep = { deep }
    end
    assert.matches("{ ... }", shown(deep), 1, true)
  end)
end)
