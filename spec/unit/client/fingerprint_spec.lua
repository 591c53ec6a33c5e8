local fingerprint = require "kafmoon.options.fingerprint"

describe("an option's fingerprint", function()
  local function match(a, b)
    return fingerprint.of(a) == fingerprint.of(b)
  end

  local function returning(value)
    return function()
      return value
    end
  end

  it("tells a string from what it spells", function()
    assert.is_true(match("a", "a"))
    assert.is_false(match("true", true))
    assert.is_false(match("1", 1))
  end)

  it("matches closures only if their code and captured values agree", function()
    assert.is_true(match(returning "alice", returning "alice"))
    assert.is_false(match(returning "alice", returning "bob"))
    assert.is_false(match(returning {}, returning {}))
    assert.is_false(match(returning "alice", function() end))
    assert.is_false(match(print, tostring))
  end)

  it("still matches closures when a variable that they share has changed", function()
    local calls = 0
    local function counter()
      return function()
        calls = calls + 1
      end
    end
    local first = counter()
    local before = fingerprint.of(first)
    first()
    assert.equal(before, fingerprint.of(counter()))
    assert.equal(before, fingerprint.of(first))
  end)

  it("matches plain tables by content, and copes with one that contains itself", function()
    assert.is_true(match({ start = returning "a" }, { start = returning "a" }))
    assert.is_false(match({ Produce = 7 }, { Produce = 8 }))
    assert.is_false(match({ Produce = 7 }, { Produce = 7, Fetch = 7 }))
    local a, b = {}, {}
    a.__index, b.__index = a, b
    assert.is_false(match(a, b))
  end)
end)
