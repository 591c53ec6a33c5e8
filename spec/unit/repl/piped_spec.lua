local command = require "spec.support.command"
local eventually = require "spec.support.eventually"

local function pipe(input)
  return command.run({ "--mock" }, { stdin = input })
end

local function printed(input)
  return command.output({ "--mock" }, { stdin = input })
end

describe("the prompt, on piped input", function()
  it("runs statements and expressions over several lines, however they were saved", function()
    local input =
      "local a, b = 1,\n  2\n\n-- sum\na +\n b\nfor i = 1, 2 do\n print(i)\nend\n_, 'x\\n'"
    assert.equal('3\n1\n2\n3  "x\\n"\n', printed(input))
    assert.equal(printed(input), printed("\239\187\191" .. input:gsub("\n", "\r\n")))
  end)

  it("goes on after errors, explains them, and then fails", function()
    local result = pipe [[
      tpoics()
      client:reqest()
      client.nodes()
      client:request("Fech")
      x = = 1
      tail("no")
      "end"
      if x then
    ]]
    assert.same({ 1, '"end"\n' }, { result.status, result.stdout })
    for _, line in ipairs {
      'did you mean "topics"?',
      'did you mean "request"?',
      "with a colon, as in client:nodes()",
      'error: unknown API "Fech"; did you mean "Fetch"?',
      "error: unexpected symbol near '='",
      "error: UNKNOWN_TOPIC_OR_PARTITION",
      "error: line 2: 'end' expected",
    } do
      assert.matches(line, result.stderr, 1, true)
    end
  end)

  it("answers each line as it comes", function()
    local child = command.spawn({ "--mock" }, { stdin = true })
    child:write "6 * 7\n"
    eventually(function()
      return child:stdout() == "42\n"
    end)
    child:close_stdin()
    assert.equal(0, child:wait().status)
  end)

  it("traces states, requests, timings, retries and throttling, until told not to", function()
    local shown = printed [[
      trace(true)
      _ = cluster:fail { api = "Produce", error = "NOT_ENOUGH_REPLICAS" }
      _ = cluster:intercept("Produce", function(_, context) context:throttle(5) end)
      producer:send_sync("t", nil, "v").offset
      trace(false)
      #topics()
    ]]
    assert.matches("DISCONNECTED %-> CONNECTING", shown)
    assert.matches("node %d  %-> #%d+ Produce v%d+, %d+ B\n", shown)
    assert.matches("node %d  <%- #%d+ Produce v%d+, %d+ B in [%d.]+ m?s", shown)
    assert.matches("retry Produce of t/0 in [%d.]+ ms after NOT_ENOUGH_REPLICAS", shown)
    assert.matches("throttled for 5.0 ms after Produce", shown)
    assert.matches("\n0\n1\n$", shown)
  end)

  it("tails the newest records of all partitions, as plain records", function()
    local shown = printed [[
      _ = admin:create_topic("t", { partitions = 3 })
      for i = 1, 30 do
        producer:send("t", nil, "v" .. i, { partition = i % 3, timestamp_ms = i })
      end
      rows = tail("t", 4)
      #rows, rows[1].value, rows[4].value, #tail("t"), #tail("t", 0), #producer:send_batch(rows)
    ]]
    assert.equal('4  "v27"  "v30"  10  0  4\n', shown)
  end)

  it("shows which broker cannot be reached", function()
    local shown = printed [[
      _ = cluster:fail { api = "ApiVersions", node = 2, error = "DISCONNECTED", times = 100 }
      nodes()
    ]]
    assert.matches(
      "\n 1 [^\n]*READY[^\n]*\n 2 [^\n]*DISCONNECTED[^\n]* %- +%a[^\n]*\n 3 [^\n]*READY",
      shown
    )
  end)

  it("explains functions, objects, options, errors and APIs", function()
    for question, answer in pairs {
      help = "tail%(topic, %[count%]%)",
      ["help(producer.send_sync)"] = "^producer:send_sync%(topic.*Options  headers.*Example",
      ["help(kafka.retry.limit)"] = "^kafka.retry.limit%(attempts",
      ["help(admin)"] = "\n  create_topic%(topic%) +Creates",
      ["help(function(a, ...) end)"] = "^function%(a, %.%.%.%)",
      ['help "linger.ms"'] = "^linger_ms, an option of the producer.*Default  5",
      ["help(3)"] = "^UNKNOWN_TOPIC_OR_PARTITION, Kafka's error 3\n.*Retriable",
      ['help(select(2, tail "no"))'] = "^UNKNOWN_TOPIC_OR_PARTITION",
      ['help "timed_out"'] = "^TIMED_OUT, kafmoon's own error",
      ['nodes() and help "fetch"'] = "^Fetch %(key 1, v4 to.*cluster speaks v4.*Response",
      ['help "Fetch"'] = "\n  max_bytes +int32 +v3%+ += 2147483647\n",
      ['help "Fetcj"'] = 'did you mean "Fetch"',
    } do
      assert.matches(answer, printed(question))
    end
  end)
end)
