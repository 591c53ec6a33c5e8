-- A mock cluster, with producers on it that are closed after each spec.
local kafka = require "kafmoon"
local log = require "kafmoon.log"
local mock = require "kafmoon.mock"
local tablex = require "pl.tablex"

local QUICK = {
  retry_backoff_ms = 2,
  retry_backoff_max_ms = 20,
  reconnect_backoff_ms = 2,
  reconnect_backoff_max_ms = 20,
}

local producing = {}

local cleanups, write_log = {}, log.write

-- What kafmoon has logged during this spec.
producing.logged = ""

-- Takes the mock's options. The topic "t" exists from the start.
function producing.cluster(options)
  local cluster = assert(mock.cluster(options))
  cluster:create_topic("t", { partitions = options and options.partitions or 1 })
  table.insert(cleanups, function()
    cluster:close()
  end)
  return cluster
end

-- Takes client and producer options together, and returns a producer and its client.
function producing.producer(cluster, options)
  function log.write(_, message)
    producing.logged = producing.logged .. message .. "\n"
  end
  local given = tablex.update({ bootstrap_servers = cluster.bootstrap_servers }, QUICK)
  local client = kafka.client(tablex.update(given, options or {}))
  table.insert(cleanups, function()
    client:close(0)
  end)
  return client:producer { retry = given.retry }, client
end

function producing.clean_up()
  while cleanups[1] do
    table.remove(cleanups)()
  end
  log.write, producing.logged = write_log, ""
end

function producing.records(cluster, topic, partition)
  return assert(kafka.batch.decode(cluster:read(topic or "t", partition or 0)))
end

function producing.values(cluster, topic, partition)
  local values = {}
  for i, record in ipairs(producing.records(cluster, topic, partition)) do
    values[i] = record.value
  end
  return values
end

-- The strings "first" to "last".
function producing.numbers(first, last)
  local numbers = {}
  for number = first, last do
    numbers[#numbers + 1] = tostring(number)
  end
  return numbers
end

function producing.send_numbers(producer, first, last, options)
  for number = first, last do
    assert(producer:send("t", nil, tostring(number), options))
  end
end

-- Holds every request of the API until the returned function is called.
function producing.hold(cluster, api)
  local held = true
  cluster:intercept(api, function(_, context)
    while held do
      context:delay(0.002)
    end
  end)
  local function release()
    held = false
  end
  table.insert(cleanups, release)
  return release
end

-- The error of a call that has to fail.
function producing.failure(result, err)
  assert(result == nil and err, "the call did not fail")
  return err
end

return producing
