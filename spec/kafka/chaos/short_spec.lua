local Stage = require "tools.chaos.stage"
local real = require "spec.support.kafka"
local trial = require "tools.chaos.trial"

describe("under chaos", function()
  local stage

  local function run(plan)
    stage = stage or Stage.start()
    return trial(stage, plan)
  end

  teardown(function()
    if stage then stage:close() end
  end)

  it("no record is lost, doubled or reordered, and every call ends once", function()
    real.needs("2.5", "transactions that are fenced by their group")
    local rounds = { { "lose_replies", "kill_client", "move_leaders" }, { "stall", "kill_broker" } }
    local violations, history = run { seed = 1, rounds = rounds }
    assert.same({}, violations)
    assert.is_true(#history.input > 100)
  end)

  it("the checker finds duplicates when idempotence is off", function()
    real.needs("2.5", "transactions that are fenced by their group")
    assert.is_table(
      run({ seed = 2, rounds = { { "lose_replies" } }, idempotence = false }).duplicated
    )
  end)
end)
