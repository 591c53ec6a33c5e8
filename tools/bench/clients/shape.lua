-- The work of a client row. The sink and every driver get it as name=value arguments.
--
-- A driver also gets `address`, `topic` (its topics are TOPIC-1, TOPIC-2...), `seconds`, `limit`
-- (the records in the log), `id` (a new name for a group or for transactions) and `roomy` (1 for
-- larger buffers and a longer linger). Its clocks start after the first record of each topic,
-- except in the modes "first" and "join". It prints one line, then waits for its input to close:
--
--   records=N (on the clock)  total=N (in all)  wall_s=S  cpu_s=S (every thread, user and system)
--
-- The modes, and what each adds to that line:
--
--   produce
--   round-trips   one acknowledged record at a time; p50_us, p99_us
--   tasks         the same in each of `tasks` tasks
--   first         from no client to the first acknowledgement
--   transactions  of `transaction_records` records each
--   consume       value_bytes_read
--   join          from no client to a new group's first record; value_bytes_read
--   requests      Metadata for all topics, from each of `tasks` tasks; partitions_listed
local process = require "spec.support.process"
local tablex = require "pl.tablex"

local DEFAULTS = {
  mode = "produce",
  broker = "sink", -- or "kafka"
  value_bytes = 100,
  partitions = 6,
  topics = 1,
  codec = "none",
  headers = 0, -- named header-1, header-2...
  on_delivery = 0, -- a callback for each record
  partitioner = 0, -- the user's own: the key's last byte
  single = 0, -- one record a batch
  tasks = 1,
  transaction_records = 0,
  tls = 0,
  delay_ms = 0,
  -- For kafmoon alone; its peers do the plain work.
  strings = 0, -- a Lua string for each value
  heap_mb = 0,
  jit = 1,
}

local CORPUS_BYTES, CORPUS_LIMIT, SERVED_BATCH_BYTES = 8 * 2 ^ 20, 100000, 65536
local PATHS = { "users", "orders", "search", "cart/items", "login", "health" }
local AGENTS = { "curl/8.5.0", "okhttp/4.12.0", "Mozilla/5.0 (X11; Linux x86_64)" }
local LOG_LINE = '{"ts":%d,"ip":"10.0.%d.%d","method":"%s","path":"/api/v1/%s/%d",'
  .. '"status":%d,"bytes":%d,"request_id":"%08x","agent":"%s"}'

local shape = {}

---@type table<string, string>
local corpora = {}

---Values are JSON access-log lines, cut or continued to size. Short ones are random ids.
---@param value_bytes integer
---@param count integer
---@return string path
local function write_corpus(value_bytes, count)
  local random, pieces, ms = math.random, {}, 1700000000000
  math.randomseed(1)
  for _ = 1, count do
    local left = value_bytes
    while left > 0 do
      ms = ms + random(0, 2)
      local method, status = random(5) == 1 and "POST" or "GET", random(20) == 1 and 404 or 200
      local line = value_bytes < 64 and ("%08x"):format(random(2 ^ 31))
        or LOG_LINE:format(
          ms,
          random(0, 15),
          random(0, 255),
          method,
          PATHS[random(#PATHS)],
          random(100000),
          status,
          random(20000),
          random(2 ^ 31),
          AGENTS[random(#AGENTS)]
        )
      table.insert(pieces, line:sub(1, left))
      left = left - #line
    end
  end
  return process.temporary_file(table.concat(pieces))
end

---@return string certificate
---@return string private_key
local function write_certificate()
  local certificate, key = process.temporary_path ".pem", process.temporary_path ".pem"
  local script = [[openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
    -subj /CN=sink -addext subjectAltName=IP:127.0.0.1 -out "$1" -keyout "$2"]]
  process.output { "sh", "-c", script, "sh", certificate, key }
  return certificate, key
end

---Adds the defaults, and the files that the work needs.
---@param given table<string, any>
---@return table<string, any>
function shape.complete(given)
  local work = tablex.update(tablex.copy(DEFAULTS), given)
  local streaming = work.mode == "produce" or work.mode == "consume"
  local corpus_bytes = streaming and CORPUS_BYTES or 65536
  work.corpus_count = math.min(math.ceil(corpus_bytes / work.value_bytes), CORPUS_LIMIT)
  local size = work.value_bytes .. "x" .. work.corpus_count
  corpora[size] = corpora[size] or write_corpus(work.value_bytes, work.corpus_count)
  work.corpus = corpora[size]
  -- Records between two looks at the clock.
  work.stride = math.min(1000, math.ceil(1e6 / work.value_bytes))
  local record_bytes = work.value_bytes + 28 + 26 * work.headers
  work.batch_records = work.batch_records or math.ceil(SERVED_BATCH_BYTES / record_bytes)
  if work.tls == 1 then
    work.certificate, work.private_key = write_certificate()
  end
  return work
end

---@param ... table<string, any>
---@return string[]
function shape.arguments(...)
  local merged, words = {}, {}
  for _, settings in ipairs { ... } do
    tablex.update(merged, settings)
  end
  for name, value in tablex.sort(merged) do
    table.insert(words, name .. "=" .. value)
  end
  return words
end

return shape
