local assignors = require "kafmoon.consumer.group.assignors"
local log = require "kafmoon.log"
local tablex = require "pl.tablex"

local function member(id, topics, owned, generation)
  return { id = id, topics = topics, owned = owned or {}, generation = generation or 1 }
end

local function run(strategy, members, counts)
  return assignors.run(assignors.resolve(strategy)[1], tablex.deepcopy(members), counts)
end

local function names(share)
  local list = {}
  for i, item in ipairs(share) do
    list[i] = item.topic .. item.partition
  end
  table.sort(list)
  return table.concat(list, " ")
end

-- Rebalances until nobody has anything left to give up, as a cooperative group does.
local function settle(strategy, members, counts)
  for _ = 1, 2 do
    local shares = assert(run(strategy, members, counts))
    for _, each in ipairs(members) do
      each.owned = shares[each.id]
    end
  end
end

describe("the assignors", function()
  local three = { member("c", { "x", "y" }), member("a", { "x", "y" }), member("b", { "x" }) }

  it("range gives each subscriber a run of each topic", function()
    local shares = tablex.map(names, run("range", three, { x = 5, y = 3 }))
    assert.same({ a = "x0 x1 y0 y1", b = "x2 x3", c = "x4 y2" }, shares)
  end)

  it("roundrobin deals across topics", function()
    local shares = tablex.map(names, run("roundrobin", three, { x = 4, y = 3 }))
    assert.same({ a = "x0 x3 y1", b = "x1", c = "x2 y0 y2" }, shares)
  end)

  it("cooperative-sticky holds back a moving partition until its owner has let go", function()
    local members = { member("a", { "x" }) }
    settle("cooperative-sticky", members, { x = 6 })
    members[2] = member("b", { "x" })
    local shares = run("cooperative-sticky", members, { x = 6 })
    assert.same({ 3, 0 }, { #shares.a, #shares.b })
    settle("cooperative-sticky", members, { x = 6 })
    assert.equal(names(shares.a), names(members[1].owned))
    assert.equal(3, #members[2].owned)
  end)

  it("believes the later generation when two members claim a partition", function()
    local claim = { { topic = "x", partition = 0 } }
    local members = { member("a", { "x" }, claim, 3), member("b", { "x" }, claim, 4) }
    assert.same(
      { a = "x1", b = "x0" },
      tablex.map(names, run("cooperative-sticky", members, { x = 2 }))
    )
  end)

  for _, strategy in ipairs { "range", "roundrobin", "cooperative-sticky" } do
    it(strategy .. " covers each partition once as unequal members join in any order", function()
      for seed = 1, 60 do
        math.randomseed(seed)
        local members, counts = {}, {}
        for id = 1, 7 do
          local topics = {}
          for _ = 1, math.random(4) do
            local topic = string.char(96 + math.random(6))
            topics[#topics + 1], counts[topic] = topic, counts[topic] or math.random(0, 9)
          end
          table.insert(members, math.random(id), member(math.random(99) .. "-" .. id, topics))
          settle(strategy, members, counts)

          local owners, total = {}, 0
          for _, each in ipairs(members) do
            for _, item in ipairs(each.owned) do
              assert(tablex.find(each.topics, item.topic), "not subscribed")
              assert(not owners[item.topic .. item.partition], "assigned twice")
              owners[item.topic .. item.partition], total = each, total + 1
            end
          end
          assert.equal(tablex.reduce("+", tablex.values(counts)), total, "seed " .. seed)
        end
      end
    end)
  end

  it("cooperative-sticky is even, and moves only what a newcomer needs", function()
    local members, counts = {}, { x = 700, y = 300 }
    for id = 1, 25 do
      local before = tablex.deepcopy(members)
      members[id] = member("m" .. id, { "x", "y" })
      settle("cooperative-sticky", members, counts)
      for i, each in ipairs(members) do
        assert.is_true(math.abs(#each.owned - 1000 / id) < 1)
        local had = before[i] and " " .. names(before[i].owned) .. " "
        for _, item in ipairs(had and each.owned or {}) do
          assert(had:find(" " .. item.topic .. item.partition .. " ", 1, true), "moved needlessly")
        end
      end
    end
  end)

  it("knows Java's class names, and suggests a near name", function()
    assert.equal(
      "range",
      assignors.resolve("org.apache.kafka.clients.consumer.RangeAssignor")[1].name
    )
    assert.error_matches(function()
      assignors.resolve("round-robin")
    end, 'did you mean "roundrobin"')
    assert.error_matches(function()
      assignors.resolve("sticky")
    end, "eager sticky assignor is not offered")
  end)

  it("refuses a script's assignment that gives a partition twice", function()
    stub(log, "write")
    finally(function()
      log.write:revert()
    end)
    local greedy = {
      name = "greedy",
      assign = function()
        return { a = { { topic = "x", partition = 0 } }, b = { { topic = "x", partition = 0 } } }
      end,
    }
    local _, err = run(greedy, three, { x = 1, y = 0 })
    assert.matches("x/0 is assigned twice", err.message)
  end)
end)
