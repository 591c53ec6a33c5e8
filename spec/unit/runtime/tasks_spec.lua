local Scene = require "spec.support.scene"
local kafka = require "kafmoon"
local runtime = require "kafmoon.runtime"

describe("a task", function()
  local scene

  before_each(function()
    scene = Scene.new { brokers = 1 }
  end)

  after_each(function()
    scene:close()
  end)

  it("runs beside others, and gives all its results", function()
    local order = {}
    local function nap(seconds, ...)
      kafka.sleep(seconds)
      table.insert(order, seconds)
      return ...
    end
    local slow, quick = kafka.spawn(nap, 0.2, "a", nil, "c"), kafka.spawn(nap, 0, "b")
    assert.same({ "a", "b" }, kafka.wait_all { slow, quick })
    assert.same({ 0, 0.2 }, order)
    assert.same({ "a", nil, "c" }, { slow:wait() })
  end)

  it("raises its error again in whoever waits, and is logged if nobody does", function()
    local raised = {}
    local task = kafka.spawn(error, raised)
    assert.equal(raised, select(2, pcall(task.wait, task)))
    assert.same({}, scene.logged)
    kafka.spawn(error, "unheard")
    kafka.sleep(0)
    assert.matches("a task raised: unheard", scene.logged[1])
  end)

  it("goes on after a wait for it has timed out", function()
    local task = kafka.spawn(kafka.sleep, 0.3)
    assert.equal("WAIT_TIMED_OUT", select(2, task:wait(0)).name)
    assert.equal("WAIT_TIMED_OUT", select(2, kafka.wait_all({ task }, 0)).name)
    assert.is_true(task:wait())
  end)

  it("is cancelled in its wait, and can then tidy up", function()
    local tidied
    local task = kafka.spawn(function()
      local _, err = pcall(kafka.sleep, 1e6)
      tidied = kafka.sleep(0.001)
      error(err)
    end)
    kafka.sleep(0)
    task:cancel()
    assert.equal("CANCELLED", select(2, task:wait()).name)
    assert.is_true(tidied)
    assert.same({}, scene.logged)
  end)

  it("never starts if it is cancelled first", function()
    local task = kafka.spawn(error, "started")
    task:cancel()
    assert.equal("CANCELLED", select(2, task:wait()).name)
  end)

  it("cannot wait for itself", function()
    local task
    task = kafka.spawn(function()
      return task:wait()
    end)
    assert.equal("DEADLOCK", select(2, task:wait()).name)
  end)

  it("that never stops making work does not starve I/O", function()
    local busy = kafka.spawn(function()
      while true do
        kafka.spawn(tostring, 1):wait()
      end
    end)
    assert(scene:client():request "Metadata")
    busy:cancel()
    busy:wait()
  end)

  describe("may wait", function()
    local function answer()
      return #assert(scene:client():request "Metadata").brokers
    end

    it("inside a generator, which it never yields out of", function()
      local function generate()
        return coroutine.wrap(function()
          coroutine.yield(answer() + answer())
        end)()
      end
      assert.equal(2, generate())
      assert.equal(2, kafka.spawn(generate):wait())
    end)

    it("inside require and other C functions", function()
      package.preload.waiting_module = answer
      assert.equal(1, kafka.spawn(require, "waiting_module"):wait())
      assert.equal("1", kafka.spawn(string.gsub, "x", "x", answer):wait())
    end)
  end)

  it("keeps user code that waits off a workflow's stack", function()
    local stacks, done = {}, runtime.condition()
    runtime.workflow("spec", function()
      stacks.workflow = coroutine.running()
      stacks.ok, stacks.user = runtime.await_user(math.huge, function()
        kafka.sleep(0.001)
        return coroutine.running()
      end)
      done:notify()
    end)
    assert(done:wait())
    assert.is_true(stacks.ok)
    assert.not_equal(stacks.workflow, stacks.user)
  end)

  it("is the way to wait from a hook, which may not itself", function()
    local client, refusal, task = scene:client(), nil, nil
    client:on("response", function()
      refusal = select(2, client:request "Metadata")
      task = task or kafka.spawn(kafka.sleep, 0.001)
    end)
    assert(client:request "Metadata")
    assert.equal("CANNOT_WAIT", refusal.name)
    assert.matches("a hook may not wait; use kafka.spawn", refusal.message)
    assert.is_true(task:wait())
  end)

  it("shares one client with ten thousand others", function()
    local client, tasks = scene:client(), {}
    for i = 1, 10000 do
      tasks[i] = kafka.spawn(function()
        local body = { topics = { { name = "t" .. i } }, allow_auto_topic_creation = false }
        return assert(client:request("Metadata", body)).topics[1].name == "t" .. i
      end)
    end
    assert.equal(10000, #require("pl.List")(kafka.wait_all(tasks)):filter(assert))
  end)
end)
