local cjson = require "cjson"
local ffi = require "ffi"
local json = require "kafmoon.display.json"
local json_records = require "kafmoon.cli.json_records"
local kafka = require "kafmoon"
local process = require "spec.support.process"

describe("JSON output", function()
  it("keeps every digit, empty lists and nulls", function()
    local value =
      { a = {}, b = 2 ^ 53 - 1, c = ffi.new("int64_t", 2 ^ 62) + 1, d = 0.1, e = kafka.null }
    assert.equal(
      '{"a":[],"b":9007199254740991,"c":4611686018427387905,"d":0.1,"e":null}',
      json.encode(value)
    )
  end)

  it("gives back any bytes, as text just when they are UTF-8", function()
    local samples =
      { [""] = true, ["\244\143\191\191"] = true, ["\224\160\128"] = true, ["\194\128"] = true }
    for _, bad in ipairs {
      "\244\144\128\128",
      "\237\160\128",
      "\224\159\191",
      "\193\191",
      "a\226\130",
    } do
      samples[bad] = false
    end
    for byte = 0, 255 do
      for _, before in ipairs { 0, 7, 15, 16, 40 } do
        samples[("x"):rep(before) .. string.char(byte) .. ("y"):rep(20)] = byte < 128
      end
    end
    for bytes, is_text in pairs(samples) do
      local out = require("string.buffer").new()
      local batch = kafka.batch.encode { { value = bytes } }
      json_records.put(out, kafka.batch.decode(batch, { topic = "t", partition = 0 })[1])
      assert.equal(is_text and bytes or nil, cjson.decode(out:tostring()).value)
      assert.equal(bytes, json_records.parse(out:tostring()).value)
      assert.matches("^[^%c]*\n$", out:tostring())
    end
  end)
end)

describe("a JSON record", function()
  it("keeps the text of a value that is not a string", function()
    local line =
      '{ "key" : "\\"value\\":[" , "v\\u0061lue" : [ {"value":"}"}, 1e400 ] , "offset":1}'
    assert.equal('[ {"value":"}"}, 1e400 ]', json_records.parse(line).value)
  end)

  it("is refused with the reason", function()
    for line, reason in pairs {
      ["[1]"] = "not a JSON object",
      ['{"value":1} x'] = "not JSON",
      ['{"value":1}\0x'] = "not JSON",
      ['{"key":"k"}'] = 'no "value"',
      ['{"Value":"v"}'] = 'did you mean "value"',
      ['{"value":"v","value_base64":"dg=="}'] = "both",
      ['{"value_base64":"d g"}'] = "not base64",
      ['{"value":"v","partition":"1"}'] = "whole number",
      ['{"value":"v","headers":["a","b"]}'] = '"headers" must be',
      ['{"value":"v","headers":{"a":1}}'] = "must be a string",
      ['{"value":"v","headers":[{"value":"v"}]}'] = "no key",
    } do
      assert.matches(reason, select(2, json_records.parse(line)))
    end
  end)
end)

describe("a time for --since", function()
  it("is read in its own zone, or else the local one", function()
    local source = [[
      for line in io.lines() do print(("%d"):format(require "kafmoon.cli.moment"(line) or -1)) end
    ]]
    local cases = {
      { "2026-03-08T07:30:00Z", 1772955000000 }, -- New York's clocks go forward that night
      { "2026-03-08 13:00:00.25+05:30", 1772955000250 },
      { "2026-03-08t03:30", 1772955000000 },
      { "2026-03-08", 1772946000000 },
      { "1772955000000", 1772955000000 },
      { "2026-02-30", -1 },
      { "2026-03-08T25:00", -1 },
      { "2026-03-08T03", -1 },
      { "03/08/2026", -1 },
    }
    local typed, expected = "", ""
    for _, case in ipairs(cases) do
      typed, expected = typed .. case[1] .. "\n", expected .. ("%d\n"):format(case[2])
    end
    local options = { stdin = typed, env = { TZ = "EST5EDT,M3.2.0,M11.1.0" } }
    assert.equal(expected, process.output(process.lua(source, options)))
  end)
end)
