local ffi = require "ffi"
local messages = require "spec.support.messages"
local protocol = require "kafmoon.protocol"

ffi.cdef [[
  void *malformed_spec_map(void *, size_t, int, int, int, long) __asm__("mmap");
  int malformed_spec_protect(void *, size_t, int) __asm__("mprotect");
]]

-- Input is placed against an unreadable page, so that reading past its end crashes.
local ROOM = 2 ^ 20
local READ_WRITE, PRIVATE_ANONYMOUS = 3, 0x22
local fence = ROOM
  + ffi.cast(
    "uint8_t *",
    ffi.C.malformed_spec_map(nil, 2 * ROOM, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0)
  )
assert(ffi.C.malformed_spec_protect(fence, ROOM, 0) == 0)

local function decode_fenced(message, bytes, length)
  ffi.copy(fence - length, bytes, length)
  return message.decode(fence - length, length)
end

local function mutate(bytes, random)
  local at = random(1, #bytes)
  local replacements = {
    string.char(random(0, 255)),
    "",
    "\255\255\255\255",
    "\127\255\255\255",
    "\255\255\255\255\7",
    "\0",
  }
  return bytes:sub(1, at - 1)
    .. replacements[random(1, #replacements)]
    .. bytes:sub(at + random(0, 4))
end

describe("a malformed message", function()
  it("is refused when cut at any byte, or followed by one", function()
    local random = messages.random(2)
    for _, message in ipairs(messages.all()) do
      local bytes = message.encode(messages.body(message.fields, message.version, random))
      assert(decode_fenced(message, bytes, #bytes))
      for length = 0, #bytes + 1 do
        local body, problem = decode_fenced(message, bytes .. "\0", length)
        local refused = not body and problem:find(message.name, 1, true)
        if not refused and length ~= #bytes then error(message.name .. " passed at " .. length) end
      end
    end
  end)

  it("is refused or read as a valid one after any mutation", function()
    local random, refused, read = messages.random(3), 0, 0
    for _, message in ipairs(messages.all()) do
      local bytes = message.encode(messages.body(message.fields, message.version, random)) .. "\0"
      for _ = 1, 100 do
        local mutant = mutate(bytes, random):sub(1, -2)
        local body, problem = decode_fenced(message, mutant, #mutant)
        if body and not message.decode(message.encode(body)) then error(message.name) end
        if not body and type(problem) ~= "string" then error(message.name) end
        refused, read = refused + (body and 0 or 1), read + (body and 1 or 0)
      end
    end
    assert.is_true(refused > 10000 and read > 1000)
  end)

  it("allocates nothing on the word of a count or a length", function()
    local api = protocol.api("Metadata")
    local claims = { "\127\255\255\255", "\0\0\0\1\0\0\0\1\127\255", "\0\0\0\0\127\255\255\255" }
    api:decode_response(0, "", 0)
    collectgarbage("stop")
    local before = collectgarbage("count")
    for _, bytes in ipairs(claims) do
      assert(not api:decode_response(0, bytes, #bytes))
    end
    local grown = collectgarbage("count") - before
    collectgarbage("restart")
    assert.is_true(grown < 20)
  end)

  it("has its problem named", function()
    local function problem(name, version, bytes)
      return (select(2, protocol.api(name):decode_response(version, bytes, #bytes)))
    end
    assert.equal(
      "Metadata response v0 has a null brokers",
      problem("Metadata", 0, "\255\255\255\255")
    )
    assert.equal(
      "Metadata response v0 is cut short at host",
      problem("Metadata", 0, "\0\0\0\1\0\0\0\1\0\9ab")
    )
    assert.matches("bad varint at brokers", problem("Metadata", 12, "\0\0\0\0" .. ("\255"):rep(9)))
    assert.matches(
      "wrong size for zk_migration_ready",
      problem("ApiVersions", 3, "\0\0\1\0\0\0\0\1\3\2\1\1")
    )
  end)
end)
