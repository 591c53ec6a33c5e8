local eventually = require "spec.support.eventually"
local kafka = require "kafmoon"
local read_back = require "spec.support.read_back"
local real = require "spec.support.kafka"

local RECORDS = 1000000
local KILL_AFTER = { [300000] = true, [700000] = true }

describe("a producer whose leader is killed twice during a million records", function()
  it("leaves each acknowledged record in the log once, in order, at its offset", function()
    local cluster = real.shared_three()
    finally(function()
      cluster:heal()
    end)
    local topic = cluster:topic { configs = { ["min.insync.replicas"] = 2 } }
    local client = kafka.client { bootstrap_servers = cluster.bootstrap_servers }
    local producer, retries, acknowledged, misplaced = client:producer(), 0, 0, 0
    client:on("log", function() end)
    client:on("retry", function()
      retries = retries + 1
    end)
    local options = {
      on_delivery = function(record, err)
        if not err then acknowledged = acknowledged + 1 end
        if record.offset ~= record.value - 1 then misplaced = misplaced + 1 end
      end,
    }

    local killed
    local function kill_leader()
      if killed then cluster:heal() end
      local view = assert(client:metadata({ topic }, { refresh = true }))
      killed = view.topics[topic].partitions[1].leader
      -- Not cluster:kill, which would wait, and let the requests in flight end first.
      local remove
      remove = client:on("sent", function(request)
        if request.api ~= "Produce" then return end
        cluster.nodes[killed].child:signal "KILL"
        remove()
      end)
    end
    for number = 1, RECORDS do
      assert(producer:send(topic, nil, tostring(number), options))
      if KILL_AFTER[number] then
        eventually(function()
          return acknowledged > number - 100000
        end, 120)
        kill_leader()
      end
    end
    assert(client:close(120))

    assert.is_true(retries >= 2)
    assert.same({ RECORDS, 0 }, { acknowledged, misplaced })
    local values = read_back(cluster, topic)
    assert.equal(RECORDS, #values)
    for number, value in ipairs(values) do
      if tonumber(value) ~= number then error(("%s in place of %d"):format(value, number)) end
    end
  end)
end)
