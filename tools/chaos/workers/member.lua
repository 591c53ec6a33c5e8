-- Reads the input as one of a group, under automatic commits and a few of its own.
local kafka = require "kafmoon"

local POLL_TIMEOUT, COMMIT_TIMEOUT = 0.5, 2

---@param worker chaos.Worker
return function(worker)
  local group_id = worker.settings.input .. "-members"
  local consumer = worker:subscribe { group_id = group_id, auto_commit_interval_ms = 300 }
  while not worker.stopping do
    local batch, err = worker:call("poll", POLL_TIMEOUT, consumer.poll, consumer, POLL_TIMEOUT)
    for record in assert(batch, err):records() do
      -- Commits, rebalances and kills then meet a record that is in hand and not yet handled.
      if math.random(500) == 1 then kafka.sleep(0.7) end
      local value = record.value
      worker.note {
        event = "read",
        partition = record.partition,
        offset = record.offset,
        value = value,
      }
    end
    if math.random(50) == 1 then
      worker:call("commit", COMMIT_TIMEOUT, consumer.commit, consumer, nil, COMMIT_TIMEOUT)
    end
  end
end
