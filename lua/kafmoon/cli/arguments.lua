-- The command line's grammar, and its help.
local argparse = require("kafmoon.cli.dependency")("argparse")
local failure = require "kafmoon.console.failure"
local text = require "kafmoon.text"

---@param name string
---@param high? number
---@return fun(given: string): number?, string?
local function whole(name, high)
  high = high or (2 ^ 53)
  return function(given)
    local number = given:find "^%d+$" and tonumber(given)
    if number and number <= high then return number end
    return nil,
      ("%s needs a whole number from 0 to %d, not %s"):format(name, high, text.quote(given))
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

---@param command any
---@param label string such as "-p --partition N"
---@param description string
---@param convert? function
---@return any
local function option(command, label, description, convert)
  local names, value = label:match "^(.*) (%S+)$"
  local made = command:option(names, description):argname(value)
  if convert then made:convert(convert) end
  -- argparse would give each name a line of its own.
  function made._get_label_lines()
    return { (label:gsub(" %-", ", -")) }
  end
  return made
end

---@param command any
---@param label string
---@param description string
---@param high? number
---@return any
local function number(command, label, description, high)
  return option(command, label, description, whole(label:match "%-%-%S+", high))
end

local INT32_MAX = 2 ^ 31 - 1

---@type table<string, fun(command: any)>
local define = {}

function define.run(command)
  command:description [[
Runs a Lua script with kafka, client, admin and producer ready. When it ends,
or on SIGTERM or Ctrl-C, consumers stop, records are flushed and groups left.]]
  command:argument("script", "Whatever follows it is passed to it.")
  command:argument("args", "Its arguments, in `arg` and `...`."):args "*"
end

function define.produce(command)
  command:description "Writes a record for each line. Empty lines are skipped."
  command:argument("topic", "Where to write.")
  command:argument("file", "Standard input by default."):args "?"
  local json = command:flag("--json", "Read JSON Lines, as consume --json writes them.")
  command:mutex(
    json,
    option(command, "-k --key KEY", "The key of every record."),
    option(
      command,
      "-K --key-separator TEXT",
      "The key ends at this text; \\t is a tab.",
      separator
    )
  )
  option(command, "-H --header NAME=VALUE", "A header for every record."):count "*"
  command:mutex(
    number(command, "-p --partition N", "Write to this partition alone.", INT32_MAX),
    command:flag("--repartition", "Ignore the partitions that JSON lines name.")
  )
  option(command, "-z --compression CODEC", "none, gzip, snappy, lz4 or zstd.")
  command:mutex(json, command:flag("--keep-empty", "Write an empty line as an empty record."))
end

function define.consume(command)
  command:description "Prints a topic's records, one a line, and waits for more."
  command:argument("topic", "What to read.")
  local beginning = command:flag("--from-beginning", "Start with the oldest record (the default).")
  local ending = command:flag("--from-end", "Print only what is written from now on.")
  local offset = number(command, "-o --offset N", "Start at this offset in each partition.")
  local since = option(command, "--since TIME", "Start at 2026-01-31T09:00Z, or 15m, 2h, 7d ago.")
  local last = number(command, "-n --last N", "Start with the topic's newest N records.")
  command:mutex(beginning, ending, offset, since, last)
  local partition = number(command, "-p --partition N", "Read this partition alone.", INT32_MAX)
  local group = option(command, "-g --group ID", "Join a group, and commit what is printed.")
  for _, other in ipairs { offset, since, last, partition } do
    command:mutex(group, other)
  end
  number(command, "-c --count N", "Stop after N records.")
  command:flag("-e --until-end", "Stop at the end that the topic has now.")
  command:mutex(
    command:flag("--json", "Print JSON Lines, with keys, headers and offsets."),
    option(command, "-K --key-separator TEXT", "Print the key, this, then the value.", separator)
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
  command:argument("body", "Its fields as JSON, or - for standard input."):args "?"
  command:mutex(
    number(command, "--node ID", "Ask this broker.", INT32_MAX),
    command:flag("--controller", "Ask the controller."),
    option(command, "--coordinator GROUP", "Ask this group's coordinator."),
    option(command, "--leader TOPIC/PARTITION", "Ask this partition's leader.")
  )
  number(command, "--api-version N", "Use exactly this version.", INT32_MAX)
  command:flag("--json", "Print JSON.")
end

local COMMANDS = {
  { "run", "SCRIPT [ARGS...]", "Run a Lua script." },
  { "produce", "TOPIC [FILE]", "Write lines to a topic." },
  { "consume", "TOPIC", "Print a topic's records." },
  { "topics", "[NAME]", "List the topics, or show one." },
  { "groups", "[NAME]", "List the groups, or show one's lag." },
  { "nodes", "", "List the brokers, with their state and latency." },
  { "request", "API [BODY]", "Send any Kafka request." },
}

local MARGIN = 30
local SHARED = "kafmoon --help lists the options for the connection: -b, -F, -X and --mock."
local EXAMPLES = [[
Try:  kafmoon --mock
      echo hello | kafmoon -b localhost:9092 produce greetings
      kafmoon -b localhost:9092 consume greetings --last 10
      kafmoon consume --help]]

---@param words string[]
---@return any
local function new_parser(words)
  local parser = argparse("kafmoon", "A Kafka client. With no command, it opens a Lua prompt.")
  parser:require_command(false):command_target("command"):help_description_margin(MARGIN)
  parser:usage "Usage: kafmoon [-b HOST:PORT | --mock] [-F FILE] [-X NAME=VALUE] [COMMAND ...]"
  parser:epilog(EXAMPLES)
  local brokers = option(parser, "-b --brokers HOST:PORT", "By default $KAFMOON_BOOTSTRAP_SERVERS.")
  parser:mutex(
    brokers:hidden_name "--bootstrap-server", -- as in Kafka's own tools
    parser:flag("--mock", "Use a built-in cluster of three brokers.")
  )
  option(parser, "-F --config FILE", "Read a client.properties."):count "*"
  option(parser, "-X --set NAME=VALUE", "Set an option, such as acks=1."):count "*"
  option(parser, "--timeout SECONDS", "How long a broker may take to answer (4).", seconds)
  parser:flag("-V --version", "Show the version."):action(function()
    print("kafmoon " .. require "kafmoon.version")
    os.exit(0)
  end)

  -- Defining a command is a good part of the start-up time, so only one that is named gets it.
  local named = {}
  for _, word in ipairs(words) do
    named[word] = true
  end
  for _, entry in ipairs(COMMANDS) do
    local name, operands, summary = unpack(entry)
    local command = parser:command(name, summary):summary(summary)
    if named[name] then
      command:usage(("Usage: kafmoon %s [OPTIONS] %s"):format(name, operands)):epilog(SHARED)
      define[name](command)
    end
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
