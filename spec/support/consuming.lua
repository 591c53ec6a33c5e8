-- What the consumer's specs share: a mock or a client that is closed after each test.
local kafka = require "kafmoon"
local mock = require "kafmoon.mock"

local consuming = {}

local open = {}

function consuming.close_all()
  while open[1] do
    table.remove(open):close(5)
  end
end

-- The client's `logged()` gives its log so far.
function consuming.client(cluster, options)
  options = options or {}
  options.bootstrap_servers = cluster.bootstrap_servers
  options.retry_backoff_ms = options.retry_backoff_ms or 10
  options.retry_backoff_max_ms = options.retry_backoff_max_ms or 50
  local client, lines = kafka.client(options), {}
  client:on("log", function(entry)
    table.insert(lines, entry.level .. ": " .. entry.message)
  end)
  function client.logged()
    return table.concat(lines, "\n")
  end
  table.insert(open, client)
  return client
end

-- A mock with the topic "t". Its `fill(partition, count)` appends one batch, whose values are
-- "partition-offset".
function consuming.mock(options)
  local cluster = assert(mock.cluster(options))
  cluster:create_topic("t")
  function cluster.fill(partition, count, topic)
    local records, first = {}, cluster:partition(topic or "t", partition).end_offset
    for i = 1, count do
      records[i] = { value = partition .. "-" .. first + i - 1, timestamp_ms = 1000 * (first + i) }
    end
    cluster:append(topic or "t", partition, kafka.batch.encode(records))
  end
  table.insert(open, cluster)
  return cluster
end

-- Writes one batch to each of a real topic's first partitions.
function consuming.write(client, topic, partitions, count)
  local records = {}
  for i = 1, count do
    records[i] = { value = "value" }
  end
  for index = 0, partitions - 1 do
    local data = { { index = index, records = kafka.batch.encode(records) } }
    local request =
      { acks = -1, timeout_ms = 30000, topic_data = { { name = topic, partition_data = data } } }
    local how = {
      leader = { topic, index },
      check = true,
      retry = kafka.retry.exponential(),
      idempotent = true,
    }
    assert(client:request("Produce", request, how))
  end
end

-- The next `count` records, all finished.
function consuming.take(consumer, count)
  local records = {}
  for record in consumer:records(60) do
    records[#records + 1] = record
    if #records == count then consumer:stop() end
  end
  assert(#records == count, ("got %d records of %d"):format(#records, count))
  return records
end

-- Their values, with spaces between.
function consuming.values(consumer, count)
  local values = {}
  for i, record in ipairs(consuming.take(consumer, count)) do
    values[i] = record.value
  end
  return table.concat(values, " ")
end

function consuming.next_error(consumer)
  local batch, err = consumer:poll(60)
  assert(not batch, "expected an error, and got a " .. tostring(batch))
  return err
end

return consuming
