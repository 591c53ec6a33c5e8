local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local producing = require "spec.support.producing"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"
local transacting = require "spec.support.transacting"

local failure = producing.failure

transacting("a transaction", function(it)
  it("commits when its function returns, in the protocol that the cluster offers", function(scene)
    local producer = scene:producer()
    assert(scene:write(producer, "a", "b"))
    local results = {
      producer:transaction(function(txn)
        return assert(txn:send_sync(scene.topic, nil, "c")).offset, "more"
      end),
    }
    assert.same({ 3, "more" }, results)
    assert.same({ "a", "b", "c" }, scene:committed "c")
    assert.equal(scene.v2, #scene.relay:requests "AddPartitionsToTxn" == 0)
    assert.equal(scene.v2, scene.relay:requests("EndTxn")[1].version >= 5)
    assert.equal(scene.v2, scene.relay:requests("Produce")[1].version >= 12)
  end)

  it("aborts when its function raises or returns an error, or a call failed", function(scene)
    local producer = scene:producer()
    local function after_a_write(fn)
      return producer:transaction(function(txn)
        assert(txn:send_sync(scene.topic, nil, "aborted"))
        return fn(txn)
      end)
    end
    assert.error_matches(function()
      after_a_write(function()
        error "a bug"
      end)
    end, "a bug")
    assert.equal(
      "no",
      failure(after_a_write(function()
        return nil, "no"
      end))
    )
    local err = failure(after_a_write(function(txn)
      txn:send("not a topic", nil, "v")
    end))
    assert.same({ "INVALID_TOPIC_EXCEPTION", true, false }, { err.name, err.abortable, err.fatal })
    assert(scene:write(producer, "kept"))
    assert.same({ "kept" }, scene:committed "kept")
    local everything = { "-X", "isolation.level=read_uncommitted" }
    assert.equal(4, #read_back(scene.cluster, scene.topic, "%s", unpack(everything)))
  end)

  it("works with begin, commit and abort, and refuses records outside one", function(scene)
    local producer = scene:producer()
    for _, ending in ipairs { "abort", "commit" } do
      assert.equal("INVALID_STATE", failure(producer:send(scene.topic, nil, "outside")).name)
      assert.equal("INVALID_STATE", failure(producer[ending](producer)).name)
      assert(producer:begin())
      assert.equal("INVALID_STATE", failure(producer:begin()).name)
      assert(producer:send_sync(scene.topic, nil, ending))
      assert(producer:send(scene.topic, nil, ending .. " 2"))
      assert(producer[ending](producer))
    end
    assert.same({ "commit", "commit 2" }, scene:committed "commit 2")
  end)

  it("sends nothing if it is empty, and its handle is of no use later", function(scene)
    local producer = scene:producer()
    local old = assert(producer:transaction(function(txn)
      return txn
    end))
    assert.same({}, scene.relay:requests "EndTxn")
    assert(producer:transaction(function()
      assert.equal("INVALID_STATE", failure(old:send(scene.topic, nil, "v")).name)
    end))
  end)

  it("is fenced by a newer producer, and stops for good", function(scene)
    local old = scene:producer()
    assert(old:begin())
    assert(old:send_sync(scene.topic, nil, "old"))
    assert(scene:write(scene:producer(), "new"))
    local err = failure(old:commit())
    assert.is_true(err.fatal)
    assert.matches("another producer has taken this transactional_id", err.message)
    assert.is_true(failure(scene:write(old, "old")).fatal)
    assert.same({ "new" }, scene:committed "new")
  end)

  it("is aborted by close, and by cancelling its task", function(scene)
    local producer, written = scene:producer(), false
    local task = kafka.spawn(producer.transaction, producer, function(txn)
      written = txn:send_sync(scene.topic, nil, "cancelled")
      kafka.sleep(100)
    end)
    eventually(function()
      return written
    end)
    task:cancel()
    assert.equal("CANCELLED", failure(task:wait()).name)
    assert(producer:begin())
    assert(producer:send_sync(scene.topic, nil, "closed"))
    assert.equal("TRANSACTION_ABORTED", failure(producer:close()).name)
    assert(producing.producer(scene.cluster):send_sync(scene.topic, nil, "plain"))
    assert.same({ "plain" }, scene:committed "plain")
  end)
end)

transacting("a transaction under faults", function(it)
  it("must abort after a sequence error on its second batch", function(scene)
    real.needs("2.5", "an epoch bump")
    local producer = scene:producer()
    local err = failure(producer:transaction(function(txn)
      assert(txn:send_sync(scene.topic, nil, "first"))
      scene.relay:once("Produce", function(_, context)
        context:fail "OUT_OF_ORDER_SEQUENCE_NUMBER"
      end)
      txn:send(scene.topic, nil, "second")
    end))
    assert.same({ "OUT_OF_ORDER_SEQUENCE_NUMBER", true }, { err.name, err.abortable })
    assert(scene:write(producer, "next"))
    assert.same({ "next" }, scene:committed "next")
  end)

  it("does not commit when its records time out, though EndTxn would get through", function(scene)
    real.needs("2.5", "an epoch bump")
    local producer = scene:producer { delivery_timeout_ms = 2000 }
    assert(producer:begin())
    assert(producer:send_sync(scene.topic, nil, "written"))
    scene.relay.faults.Produce = function(_, context)
      context:fail "REQUEST_TIMED_OUT"
    end
    assert(producer:send(scene.topic, nil, "lost"))
    local err = failure(producer:commit())
    assert.same({ "TIMED_OUT", true }, { err.name, err.abortable })
    assert.same({}, scene.relay:requests "EndTxn")
    assert.is_true(failure(producer:commit()).abortable)
    assert(producer:abort())
    scene.relay.faults.Produce = nil
    assert(scene:write(producer, "next"))
    assert.same({ "next" }, scene:committed "next")
  end)

  it("is untouched by the EndTxn of the one before, which was held up", function(scene)
    real.needs("2.5", "an epoch bump")
    local producer, deliver_late = scene:producer(), nil
    scene.relay:once("EndTxn", function(_, context, forward)
      deliver_late = forward
      context:disconnect()
    end)
    assert(scene:write(producer, "first"))
    assert(producer:begin())
    assert(producer:send_sync(scene.topic, nil, "aborted"))
    assert.not_equal(0, deliver_late().error_code)
    assert(producer:abort())
    assert(scene:write(producer, "last"))
    assert.same({ "first", "last" }, scene:committed "last")
  end)

  it("writes once although the first reply of each kind is lost", function(scene)
    real.needs("2.5", "an epoch bump")
    for _, api in ipairs { "InitProducerId", "AddPartitionsToTxn", "Produce", "EndTxn" } do
      scene.relay:once(api, function(_, context, forward)
        forward()
        context:disconnect()
      end)
    end
    local producer = scene:producer()
    assert(scene:write(producer, "a", "b"))
    assert(scene:write(producer, "c"))
    assert.same({ "a", "b", "c" }, scene:committed "c")
  end)

  it("cannot commit once the broker has aborted it for taking too long", function(scene)
    local producer = scene:producer { transaction_timeout_ms = 500 }
    assert(producer:begin())
    assert(producer:send_sync(scene.topic, nil, "slow"))
    assert(producing.producer(scene.cluster):send_sync(scene.topic, nil, "plain"))
    assert.same({ "plain" }, scene:committed "plain")
    local err = failure(producer:commit())
    assert.same({ true, false }, { err.fatal, err.maybe_applied })
    assert.matches("transaction_timeout_ms", err.message)
  end)

  it("says when the outcome of a commit is unknown, and learns it later", function(scene)
    local producer, held = scene:producer(), true
    scene.relay:once("EndTxn", function(_, context, forward)
      while held do
        context:delay(0.002)
      end
      return forward()
    end)
    assert(producer:begin())
    assert(producer:send_sync(scene.topic, nil, "v"))
    local err = failure(producer:commit(0.05))
    assert.same({ "OUTCOME_UNKNOWN", true, true }, { err.name, err.maybe_applied, err.retriable })
    assert.equal("INVALID_STATE", failure(producer:abort()).name)
    held = false
    assert(producer:commit())
    assert.same({ "v" }, scene:committed "v")
  end)

  it("does not call a commit failed when it was fenced before it heard the answer", function(scene)
    local producer = scene:producer()
    scene.relay:once("EndTxn", function(_, context, forward)
      forward()
      assert(scene:write(
        producing.producer(scene.cluster, {
          transactional_id = "id-of-" .. scene.topic,
        }),
        "new"
      ))
      context:disconnect()
    end)
    local err = failure(scene:write(producer, "old"))
    assert.same({ "OUTCOME_UNKNOWN", true }, { err.name, err.fatal })
    assert.same({ "old", "new" }, scene:committed "new")
  end)
end)

describe("transactions across three brokers", function()
  after_each(producing.clean_up)

  it("commit and abort on every partition together", function()
    local cluster, expected = real.shared_three(), {}
    local topic = cluster:topic { partitions = 6 }
    local producer = producing.producer(cluster, { transactional_id = "id-of-" .. topic })
    for round = 1, 11 do
      local committed = producer:transaction(function(txn)
        for partition = 0, 5 do
          txn:send(topic, nil, tostring(round), { partition = partition })
        end
        assert(producer:flush())
        if round % 2 == 0 then return nil, "abort" end
      end)
      assert.equal(round % 2 == 1, committed == true)
      expected[#expected + 1] = committed and tostring(round) or nil
    end
    for partition = 0, 5 do
      assert.same(
        expected,
        eventually(function()
          local values = read_back(cluster, topic, "%s", "-p", partition)
          return values[#values] == "11" and values
        end)
      )
    end
  end)

  it("refuse a timeout that the brokers do not allow, with the cause", function()
    local options = { transactional_id = "patient", transaction_timeout_ms = 2 ^ 30 }
    local err = failure(producing.producer(real.shared_three(), options):begin())
    assert.same({ "INVALID_TRANSACTION_TIMEOUT", true }, { err.name, err.fatal })
  end)
end)
