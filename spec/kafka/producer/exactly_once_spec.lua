local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local producing = require "spec.support.producing"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"
local transacting = require "spec.support.transacting"

local failure, numbers = producing.failure, producing.numbers

local function write_numbers(cluster, topic, first, last)
  local producer = producing.producer(cluster)
  for number = first, last do
    assert(producer:send(topic, nil, tostring(number)))
  end
  assert(producer:close())
end

transacting("a transaction with a consumer's offsets", function(it)
  local function consumer_of(scene, options)
    if not scene.input then
      scene.input = scene.cluster:topic()
      write_numbers(scene.cluster, scene.input, 1, 10)
    end
    local _, client = producing.producer(scene.cluster, options)
    local consumer = client:consumer { group_id = "group-of-" .. scene.topic }
    assert(consumer:subscribe { scene.input })
    return consumer
  end

  local MANUAL = { enable_auto_commit = false }

  -- Copies up to three records, and lets `finish` end the transaction.
  local function copy(scene, producer, consumer, finish)
    local batch = eventually(function()
      local polled = assert(consumer:poll(0.1))
      return polled.count > 0 and polled
    end)
    return producer:transaction(function(txn)
      local count = 0
      for record in batch:records() do
        txn:send(scene.topic, nil, record.value)
        count, scene.last = count + 1, record.value
        if count == 3 then break end
      end
      return finish(txn)
    end)
  end

  local function copy_the_rest(scene, producer, consumer)
    local failures = 0
    repeat
      local committed = copy(scene, producer, consumer, function(txn)
        return txn:commit_offsets(consumer)
      end)
      failures = failures + (committed and 0 or 1)
    until committed and scene.last == "10" or failures > 5
    assert.same(numbers(1, 10), scene:committed "10")
    return failures
  end

  it("rewinds the consumer when it aborts, and lets the next member go on", function(scene)
    real.needs("2.5", "a member's offsets in a transaction")
    local producer, consumer = scene:producer(), consumer_of(scene, MANUAL)
    for _, abort in ipairs { true, false, true } do
      local committed = copy(scene, producer, consumer, function(txn)
        assert(txn:commit_offsets(consumer))
        if abort then return nil, "abort" end
      end)
      assert.equal(abort, not committed)
    end
    assert(consumer:close())
    assert.equal(0, copy_the_rest(scene, scene:producer(), consumer_of(scene, MANUAL)))
    assert.equal(scene.v2, #scene.relay:requests "AddOffsetsToTxn" == 0)
  end)

  it("skips nothing when the first one aborts before it names the consumer", function(scene)
    real.needs("2.5", "a member's offsets in a transaction")
    local producer, consumer = scene:producer(), consumer_of(scene, MANUAL)
    failure(copy(scene, producer, consumer, function()
      return nil, "abort"
    end))
    assert.equal(1, copy_the_rest(scene, producer, consumer))
  end)

  it("is not held back by an abort from before the consumer began", function(scene)
    real.needs("2.5", "a member's offsets in a transaction")
    local producer = scene:producer()
    assert(producer:begin())
    assert(producer:abort())
    assert.equal(0, copy_the_rest(scene, producer, consumer_of(scene, MANUAL)))
  end)

  it("aborts when the group no longer knows the member", function(scene)
    real.needs("2.5", "a member's offsets in a transaction")
    local producer, consumer = scene:producer(), consumer_of(scene, MANUAL)
    scene.relay:once("TxnOffsetCommit", function(request, _, forward)
      request.member_id = "a zombie"
      return forward()
    end)
    assert.equal(1, copy_the_rest(scene, producer, consumer))
  end)

  it("refuses a consumer that commits automatically", function(scene)
    local consumer = consumer_of(scene)
    local err = failure(scene:producer():transaction(function(txn)
      txn:commit_offsets(consumer)
    end))
    assert.matches("enable_auto_commit = false", err.message)
  end)
end)

describe("a copier that loses partitions in the middle of a transaction", function()
  after_each(producing.clean_up)

  for protocol, release in pairs { classic = "2.5", consumer = "4.0" } do
    it("aborts, so that no record is copied twice, in a " .. protocol .. " group", function()
      real.needs(release, "a member's offsets in a transaction")
      local cluster = real.shared()
      local input, output = cluster:topic { partitions = 2 }, cluster:topic()
      for partition = 0, 1 do
        local to = { partition = partition }
        assert(producing.producer(cluster):send_sync(input, nil, tostring(partition + 1), to))
      end
      local function new_copier(id)
        local producer, client = producing.producer(cluster, {
          transactional_id = id .. output,
          group_id = output,
          group_protocol = protocol,
          heartbeat_interval_ms = protocol == "classic" and 100 or nil,
          enable_auto_commit = false,
        })
        local consumer, copier = client:consumer(), { read = 0 }
        assert(consumer:subscribe { input })
        function copier.step(before_the_offsets)
          return producer:transaction(function(txn)
            repeat
              for record in assert(consumer:poll(0.05)):records() do
                txn:send(output, nil, record.value)
                copier.read = copier.read + 1
              end
            until not before_the_offsets or before_the_offsets()
            return txn:commit_offsets(consumer)
          end)
        end
        return copier
      end

      local first, second = new_copier "first-", nil
      local err = failure(first.step(function()
        second = second or first.read == 2 and new_copier "second-"
        return second and second.step() and second.read > 0
      end))
      assert.is_true(err.abortable)
      local values = eventually(function()
        first.step()
        second.step()
        local committed = read_back(cluster, output)
        return #committed >= 2 and committed
      end)
      table.sort(values)
      assert.same({ "1", "2" }, values)
    end)
  end
end)

describe("examples/exactly_once.lua", function()
  after_each(producing.clean_up)

  it("copies each record once, though it is killed twice", function()
    real.needs("2.5", "a member's offsets in a transaction")
    local cluster, written, copier = real.shared(), 0, nil
    local input, output = cluster:topic(), cluster:topic()
    local script = files.root .. "/examples/exactly_once.lua"
    local argv = { files.root .. "/tools/lua", script, cluster.bootstrap_servers, input, output }
    local feeder = kafka.spawn(function()
      while true do
        write_numbers(cluster, input, written + 1, written + 20)
        written = written + 20
        if copier == false then return end
        kafka.sleep(0.002)
      end
    end)
    for _ = 1, 2 do
      local before = #read_back(cluster, output)
      copier = process.spawn(argv)
      eventually(function()
        return #read_back(cluster, output) > before, copier:stderr()
      end, 60)
      copier:signal "KILL"
      copier:wait()
    end
    copier = false
    feeder:wait()

    local last = process.spawn(argv)
    eventually(function()
      return #read_back(cluster, output) >= written, last:stderr()
    end, 60)
    last:signal "TERM"
    assert.equal(0, last:wait().status)
    assert.same(numbers(1, written), read_back(cluster, output))
  end)
end)
