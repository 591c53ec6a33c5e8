local checker = require "tools.chaos.checker"
local tablex = require "pl.tablex"

local A, B, C = "p:1 1.0 x", "p:2 1.0 x", "p:3 1.0 x"

local function log(...)
  local records = {}
  for i, value in ipairs { ... } do
    records[i] = { partition = 0, offset = i - 1, value = value }
  end
  return records
end

-- A and B are acknowledged, read and copied; C is refused.
local function sound_history()
  local events = {
    { event = "begin", id = "p:1", kind = "send", timeout = 5, time = 1 },
    { event = "begin", id = "p:2", kind = "send", timeout = 5, time = 1 },
    { event = "begin", id = "p:3", kind = "send", timeout = 5, time = 1 },
    { event = "end", id = "p:1", partition = 0, offset = 0, value = A, time = 2 },
    { event = "end", id = "p:2", partition = 0, offset = 1, value = B, time = 2 },
    { event = "end", id = "p:3", error = "TIMED_OUT", maybe_applied = false, time = 6 },
    { event = "read", partition = 0, offset = 0, value = A, time = 7 },
    { event = "read", partition = 0, offset = 1, value = B, time = 7 },
    { event = "copied", partition = 0, value = B, time = 8 },
    { event = "closed", time = 9 },
  }
  return {
    partitions = 1,
    lives = { { name = "p", events = events, pauses = {}, status = 0, stderr = "" } },
    repairs = { { time = 0, faults = "the start" } },
    commits = { { partition = 0, offset = 2, time = 7.5 } },
    input = log(A, B),
    output = log(A, B),
  }
end

describe("the chaos checker", function()
  it("passes a sound history", function()
    assert.same({}, checker.check(sound_history()))
  end)

  for rule, logs in
    tablex.sort {
      lost = { input = log(A) },
      duplicated = { input = log(A, B, A) },
      reordered = { input = log(B, A) },
      invented = { input = log(A, B, "other") },
      ["written though refused"] = { input = log(A, B, C) },
      ["committed early"] = { commits = { { partition = 0, offset = 1, time = 6.5 } } },
      miscopied = { output = log(A, B, B) },
      stuck = { repairs = { { time = 1.5, faults = "a fault" } } },
    }
  do
    it("finds what is " .. rule, function()
      assert.is_table(checker.check(tablex.update(sound_history(), logs))[rule])
    end)
  end

  for rule, change in
    tablex.sort {
      misplaced = { 4, { offset = 5 } },
      late = { 6, { time = 20 } },
      ["ended twice"] = { 6, { id = "p:2" } },
      ["never ended"] = { 6, { event = "other" } },
      misread = { 7, { value = C } },
      unread = { 7, { offset = 1, value = B } },
      crashed = { 10, { event = "other" } },
    }
  do
    it("finds what is " .. rule, function()
      local history = sound_history()
      tablex.update(history.lives[1].events[change[1]], change[2])
      assert.is_table(checker.check(history)[rule])
    end)
  end
end)
