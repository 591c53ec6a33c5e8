-- The command line's grammar, and its help.
local argparse = require("kafmoon.cli.dependency")("argparse")
local failure = require "kafmoon.cli.failure"
local text = require "kafmoon.text"

---@param option string
---@param low number
---@param high? number
---@return fun(given: string): number?, string?
local function whole(option, low, high)
  high = high or 2 ^ 53
  return function(given)
    local number = given:find "^%d+$" and tonumber(given)
    if number and number >= low and number <= high then return number end
    return nil, ("%s needs a whole number from %d, not %s"):format(option, low, text.quote(given))
  end
end

---@param given string
---@return number?, string?
local function seconds(given)
  local number = tonumber(given)
  if number and number > 0 and number < 2 ^ 21 then return number end
  return nil, "--timeout needs seconds above 0, not " .. text.quote(given)
end

---@param given string
---@return string?, string?
local function separator(given)
  if given == "" then return nil, "--key-separator cannot be empty" end
  return (given:gsub("\\t", "\t"))
end

local SHARED = "kafmoon --help lists the options for the connection: -b, -F, -X and --mock."

---@type table<string, fun(command: any)>
local define = {}

function define.run(command)
  command:description [[
Runs a Lua script with kafka, client, admin and producer ready. When it ends, or on
SIGTERM or Ctrl-C, consumers stop, records are flushed and groups are left.]]
  command:argument("script", "The script. Whatever follows is passed to it.")
  command:argument("args", "Its arguments, in `arg` and `...`."):args "*"
end

function define.produce(command)
  command:description "Writes a record for each line. Blank lines are skipped."
  command:argument("topic", "Where to write.")
  command:argument("file", "Standard input by default."):args "?"
  local json = command:flag("--json", "Read JSON Lines, as consume --json writes them.")
  command:mutex(
    json,
    command:option("-k --key", "The key of every record."),
    command
      :option("-K --key-separator", "The key ends at the first of these. \\t is a tab.")
      :argname("<text>")
      :convert(separator)
  )
  command:option("-H --header", "A header for every record."):argname("<name=value>"):count "*"
  command:mutex(
    command
      :option("-p --partition", "Write to this partition alone.")
      :argname("<n>")
      :convert(whole("--partition", 0, 2 ^ 31 - 1)),
    command:flag("--repartition", "Ignore the partitions that JSON lines name.")
  )
  command:option("-z --compression", "none, gzip, snappy, lz4 or zstd."):argname "<codec>"
  command:mutex(json, command:flag("--keep-empty", "Write a blank line as an empty record."))
end

function define.consume(command)
  command:description "Prints a topic's records, one a line, and waits for more."
  command:argument("topic", "What to read.")
  local function number(names, description, low, high)
    local convert = whole(names:match "%S+$", low, high)
    return command:option(names, description):argname("<n>"):convert(convert)
  end
  local offset = number("-o --offset", "Start at this offset in each partition.", 0)
  local since = command:option("--since", "Start at a time: 2026-01-31T09:00:00Z, 15m, 2h or 7d.")
  local last = number("-n --last", "Start with the topic's newest N records.", 0)
  command:mutex(
    command:flag("--from-beginning", "Start with the oldest record. This is the default."),
    command:flag("--from-end", "Print only what is written from now on."),
    offset,
    since:argname "<time>",
    last
  )
  local partition = number("-p --partition", "Read this partition alone.", 0, 2 ^ 31 - 1)
  local group = command:option("-g --group", "Join a group, and commit what has been printed.")
  for _, other in ipairs { offset, since, last, partition } do
    command:mutex(group, other)
  end
  number("-c --count", "Stop after N records.", 0)
  command:flag("-e --until-end", "Stop at the end that the topic has now.")
  command:mutex(
    command:flag("--json", "Print JSON Lines, with keys, headers and positions."),
    command
      :option("-K --key-separator", "Print the key, this text, then the value.")
      :argname("<text>")
      :convert(separator)
  )
end

function define.topics(command)
  command:argument("name", "Show this topic's partitions and offsets."):args "?"
  command:flag("--internal", "Include Kafka's own topics.")
  command:flag("--json", "Print JSON.")
end

function define.groups(command)
  command:argument("name", "Show this group's offsets and lag."):args "?"
  command:flag("--json", "Print JSON.")
end

function define.nodes(command)
  command:flag("--json", "Print JSON.")
end

function define.request(command)
  command:argument("api", "Its name, such as Metadata.")
  command:argument("body", "Its fields as a JSON object, or - for standard input."):args "?"
  command:mutex(
    command:option("--node", "Ask this broker."):argname("<id>"):convert(whole("--node", 0)),
    command:flag("--controller", "Ask the controller."),
    command:option("--coordinator", "Ask this group's coordinator."):argname "<group>",
    command:option("--leader", "Ask this partition's leader."):argname "<topic/partition>"
  )
  command
    :option("--api-version", "Use exactly this version.")
    :argname("<n>")
    :convert(whole("--api-version", 0))
  command:flag("--json", "Print JSON.")
end

local SUMMARIES = {
  { "run", "Run a Lua script." },
  { "produce", "Write lines to a topic." },
  { "consume", "Print a topic's records." },
  { "topics", "List the topics, or show one." },
  { "groups", "List the groups, or show one's lag." },
  { "nodes", "List the brokers, with their state and latency." },
  { "request", "Send any Kafka request." },
}

---@param words string[]
---@return any
local function new_parser(words)
  local parser = argparse("kafmoon", "A Kafka client. With no command, it opens a Lua prompt.")
  parser:require_command(false):command_target("command"):help_description_margin(32)
  parser:usage "Usage: kafmoon [-b HOST:PORT | --mock] [-F FILE] [-X NAME=VALUE] [COMMAND ...]"
  parser:epilog [[
Try:  kafmoon --mock
      echo hello | kafmoon -b localhost:9092 produce greetings
      kafmoon -b localhost:9092 consume greetings --last 10
      kafmoon consume --help]]
  parser:mutex(
    parser
      :option("-b --bootstrap-servers", "By default $KAFMOON_BOOTSTRAP_SERVERS.")
      :argname("<host:port,...>"),
    parser:flag("--mock", "Use a built-in cluster of three brokers.")
  )
  parser:option("-F --config", "Read a client.properties."):argname("<file>"):count "*"
  parser:option("-X --set", "Set an option, such as acks=1."):argname("<name=value>"):count "*"
  parser
    :option("--timeout", "How long to wait for the cluster to answer (4).")
    :argname("<seconds>")
    :convert(seconds)
  parser:flag("-V --version", "Show the version."):action(function()
    print("kafmoon " .. require "kafmoon.version")
    os.exit(0)
  end)

  -- Defining a command is a good part of the start-up time, so only one that is named gets it.
  local named = {}
  for _, word in ipairs(words) do
    named[word] = true
  end
  for _, entry in ipairs(SUMMARIES) do
    local name, summary = entry[1], entry[2]
    local command = parser:command(name, summary):summary(summary)
    if named[name] then define[name](command:epilog(SHARED):help_description_margin(32)) end
  end
  return parser
end

---@param words string[]
---@return table arguments
return function(words)
  local parser, taken, running = new_parser(words), {}, false
  -- What follows a script is its own, even if it looks like one of our options.
  for i, word in ipairs(words) do
    taken[i] = word
    local parsed, arguments = false, nil
    if running then
      parsed, arguments = parser:pparse(taken)
    end
    if parsed and arguments and arguments.script then
      arguments.args = { unpack(words, i + 1) }
      return arguments
    end
    running = running or word == "run"
  end
  local parsed, result = parser:pparse(taken)
  if not parsed then failure.misuse("%s (see kafmoon --help)", (result:gsub("\n", "; "))) end
  return result
end
