local consuming = require "spec.support.consuming"
local kafka = require "kafmoon"

local PARTITIONS, STEPS = 3, 150

describe("a consumer that is used at random", function()
  after_each(consuming.close_all)

  for seed = 1, tonumber(os.getenv "KAFMOON_SEEDS" or 8) do
    it("skips no record, and repeats only one left in hand (seed " .. seed .. ")", function()
      math.randomseed(seed)
      local random = math.random
      local cluster = consuming.mock { brokers = 2, partitions = PARTITIONS }
      local consumer = consuming.client(cluster):consumer {
        max_poll_records = random(30),
        fetch_max_bytes = random(2000),
        fetch_max_wait_ms = 1,
      }
      local expected, in_hand, all = {}, nil, {}
      for partition = 0, PARTITIONS - 1 do
        expected[partition], all[partition + 1] =
          0, { topic = "t", partition = partition, offset = 0 }
        cluster.fill(partition, 20)
      end
      consumer:assign(all)

      local disturbances = {
        function(partition)
          cluster.fill(partition, random(12))
        end,
        function(partition)
          expected[partition] = random(0, cluster:partition("t", partition).end_offset)
          assert(consumer:seek("t", partition, expected[partition]))
          if in_hand and in_hand.partition == partition then in_hand = nil end
        end,
        function(partition)
          assert(consumer:pause("t", partition))
        end,
        function()
          assert(consumer:resume())
        end,
        function(partition)
          cluster:move_leader("t", partition, random(2))
        end,
        function()
          consumer:stop()
        end,
        function()
          kafka.sleep(0.001)
        end,
        function()
          for _, offset in ipairs(consumer:processed_offsets()) do
            assert.equal(expected[offset.partition], offset.offset)
          end
          in_hand = nil
        end,
      }
      local function disturb()
        disturbances[random(#disturbances)](random(0, PARTITIONS - 1))
      end

      local function loop(streaming, gently)
        if in_hand then expected[in_hand.partition] = in_hand.offset end
        in_hand = nil
        for record in
          streaming and consumer:records(0.002) or assert(consumer:poll(0.002)):records()
        do
          local partition = record.partition
          assert.equal(partition .. "-" .. expected[partition], record.value)
          expected[partition], in_hand = record.offset + 1, record
          if not gently and random(6) == 1 then disturb() end
          assert.equal(expected[partition], consumer:position("t", partition))
          if not gently and random(15) == 1 then return end
          in_hand = nil
        end
      end

      for _ = 1, STEPS do
        loop(random(2) == 1)
        disturb()
      end
      consumer:resume()
      local deadline = kafka.now() + 60
      repeat
        loop(true, true)
        assert(kafka.now() < deadline, "some records never came")
      until consumer:lag().total == 0
    end)
  end
end)
