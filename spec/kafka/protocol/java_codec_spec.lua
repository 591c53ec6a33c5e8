local files = require "spec.support.files"
local java = require "spec.support.java"
local messages = require "spec.support.messages"
local null = require "kafmoon.null"
local process = require "spec.support.process"
local protocol = require "kafmoon.protocol"

local SAMPLES = 12

local function hex(bytes)
  return (bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

-- Everything in `ours` must have that value in Java's object. With `whole`, what ours lacks must
-- be null there, or a tagged struct or array that was not sent.
local function compare(ours, theirs, fields, whole, path)
  local count = 0
  for _, field in ipairs(fields) do
    local at = path .. "." .. field.name
    local mine, other = ours[field.name], theirs[field.name:gsub("_", "")]
    assert(type(other) ~= "nil", at .. " is unknown to Java")
    count = count + 1
    if type(mine) == "nil" then
      local unsent = field.tag and (field.fields or field.array and #other == 0)
      assert(not whole or rawequal(other, null) or unsent, at .. " is missing")
    elseif type(mine) ~= "table" or mine == null or other == null then
      assert(mine == other, ("%s is %s, and %s in Java"):format(at, mine, other))
    elseif not field.array then
      compare(mine, other, field.fields, whole, at)
    else
      assert(#mine == #other, at .. " has another length")
      for i, element in ipairs(mine) do
        if field.fields then compare(element, other[i], field.fields, whole, at) end
        assert(field.fields or element == other[i], at .. " has another element")
      end
    end
  end
  for _ in pairs(theirs) do
    count = count - 1
  end
  assert(count == 0, path .. " has more fields in Java")
end

local function check_with_java(list)
  local cases, lines, random = {}, {}, messages.random(1)
  for _, message in ipairs(list) do
    for sample = 0, SAMPLES do
      local body = sample == 0 and {} or messages.body(message.fields, message.version, random)
      local bytes = message.encode(body)
      cases[#cases + 1] = { message = message, body = body, bytes = bytes }
      lines[#cases] = ("%s %d %s\n"):format(message.class, message.version, hex(bytes))
    end
  end
  local output =
    process.output(process.java("EchoMessages"), { stdin = table.concat(lines), timeout = 120 })
  local answered = 0
  for line in output:gmatch("[^\n]+") do
    answered = answered + 1
    local case = cases[answered]
    local message = case.message
    local chunk = assert(load(line, "=" .. message.name, "t", { null = null, error = error }))
    local bytes, values = chunk()
    assert(bytes == case.bytes, message.name .. " came back as other bytes")
    compare(case.body, values, message.fields, false, message.name)
    local decoded = assert(message.decode(bytes))
    compare(decoded, values, message.fields, true, message.name)
    assert(message.encode(decoded) == bytes, message.name .. " encodes back as other bytes")
  end
  assert.equal(#cases, answered)
end

describe("the codec, against Kafka's own", function()
  it("agrees on the bytes and values of every version of every message", function()
    local all = messages.all()
    assert.is_true(#all > 600)
    for _, name in ipairs {
      "ConsumerProtocolSubscription",
      "ConsumerProtocolAssignment",
      "RequestHeader",
      "ResponseHeader",
    } do
      local struct = protocol.struct(name)
      for version = struct.min_version, struct.max_version do
        all[#all + 1] = {
          name = name .. " v" .. version,
          class = name:find("Header") and name .. "Data" or name,
          version = version,
          fields = struct.fields,
          encode = function(body)
            return struct:encode(version, body)
          end,
          decode = function(bytes)
            return struct:decode(version, bytes)
          end,
        }
      end
    end
    check_with_java(all)
  end)

  it("has the tables that the generator writes", function()
    local folder = process.temporary_directory()
    local generate = { sources = "tools/protocol", class = "Generate", arguments = { folder } }
    process.output(java.command(generate))
    local committed = files.root .. "/lua/kafmoon/protocol/generated"
    assert.equal("", process.run({ "diff", "-r", committed, folder }).stdout)
  end)
end)
