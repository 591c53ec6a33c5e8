local Scene = require "spec.support.scene"
local cjson = require "cjson"
local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local real = require "spec.support.kafka"

describe("a client of three real brokers", function()
  local cluster, client, topic

  before_each(function()
    cluster = real.shared_three()
    topic = topic or cluster:topic { partitions = 6 }
    client = kafka.client { bootstrap_servers = cluster.bootstrap_servers }
    client:on("log", tostring)
  end)

  after_each(function()
    client:close()
    cluster:heal()
  end)

  it("sees the leaders that kcat sees", function()
    local argv = { "kcat", "-L", "-J", "-t", topic, "-b", cluster.bootstrap_servers }
    local theirs, ours = cjson.decode(process.output(argv)), assert(client:metadata { topic })
    assert.equal(3, #ours.brokers)
    for _, partition in ipairs(theirs.topics[1].partitions) do
      assert.equal(partition.leader, ours.topics[topic].partitions[partition.partition + 1].leader)
    end
  end)

  it("routes to leaders, coordinators and the controller", function()
    local function ask(api, body, options)
      options.check, options.retry = true, kafka.retry.exponential()
      return assert(client:request(api, body, options))
    end
    for partition = 0, 5 do
      ask("ListOffsets", Scene.offsets(topic, partition), { leader = { topic, partition } })
      local group = "routed-" .. partition
      local body = { group_id = group, topics = { { name = topic, partition_indexes = { 0 } } } }
      local offsets = ask("OffsetFetch", body, { coordinator = { group = group } })
      assert.equal(-1, offsets.topics[1].partitions[1].committed_offset)
    end
    local body = { transactional_id = "routed", transaction_timeout_ms = 1000 }
    local how = { coordinator = { transaction = "routed" }, idempotent = true }
    assert.is_true(ask("InitProducerId", body, how).producer_id >= 0)
    local topics = { { name = "never", num_partitions = 1, replication_factor = 1 } }
    ask(
      "CreateTopics",
      { topics = topics, validate_only = true, timeout_ms = 9000 },
      { controller = true }
    )
    assert.equal(0, ask("ApiVersions", {}, { node = 2 }).error_code)
    assert.equal("READY", Scene.node(client, 2).state)
  end)

  it("gives each of a thousand tasks its own answer, across a broker's restart", function()
    local running, answers, tasks = true, 0, {}
    local function ask(number, round)
      local name, partition = ("absent-%d-%d"):format(number, round), number % 6
      local body = Scene.offsets(topic, partition)
      body.topics[2] = Scene.offsets(name).topics[1]
      local options = { leader = { topic, partition }, retry = kafka.retry.exponential() }
      local names = {}
      for _, entry in ipairs(assert(client:request("ListOffsets", body, options)).topics) do
        names[entry.name] = entry.partitions[1].partition_index
      end
      assert(names[name] == 0 and names[topic] == partition, "the answer was another task's")
      answers = answers + 1
    end
    for number = 1, 1000 do
      tasks[number] = kafka.spawn(function()
        local round = 0
        repeat
          round = round + 1
          ask(number, round)
          kafka.sleep(math.random())
        until not running
        return round
      end)
    end
    eventually(function()
      return answers > 1000
    end)
    local leader = client:metadata({ topic }).topics[topic].partitions[1].leader
    cluster:kill(leader)
    cluster:start(leader)
    assert(client:request("ApiVersions", {}, { node = leader, retry = kafka.retry.exponential() }))
    running = false
    for _, rounds in ipairs(assert(kafka.wait_all(tasks, 90))) do
      answers = answers - rounds
    end
    assert.equal(0, answers)
    assert.is_true(client:stats().nodes[leader].disconnects > 0)
  end)

  it("runs the demo, which leaves no topic behind", function()
    local output = process.output(
      { "make", "demo", "BROKERS=" .. cluster.bootstrap_servers },
      { timeout = 120 }
    )
    assert.matches("Read back all 3000 records", output)
    eventually(function()
      return not process
        .output({ "kcat", "-L", "-b", cluster.bootstrap_servers })
        :find "kafmoon%-demo"
    end)
  end)
end)
