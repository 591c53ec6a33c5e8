-- The `kafmoon` command and kcat, both aimed at one real cluster.
local cjson = require "cjson"
local command = require "spec.support.command"
local List = require "pl.List"
local process = require "spec.support.process"

return function(cluster)
  local address, tools = cluster.bootstrap_servers, {}
  for _, name in ipairs { "spawn", "run", "output" } do
    tools[name] = function(words, options)
      return command[name](List({ "-b", address }):extend(words), options)
    end
  end

  function tools.shell(line)
    return command.shell(line, { KAFMOON_BOOTSTRAP_SERVERS = address })
  end

  function tools.json(words)
    return cjson.decode(tools.output(List(words):append "--json"))
  end

  -- The whole topic, in one of kcat's formats.
  function tools.read(topic, format)
    local argv = List { "kcat", "-b", address, "-C", "-e", "-q", "-X", "fetch.wait.max.ms=10" }
    return process.output(argv:extend { "-t", topic, "-f", format or "%s\n" })
  end

  -- Further arguments go to kcat.
  function tools.write(topic, lines, ...)
    process.output({ "kcat", "-b", address, "-P", "-t", topic, ... }, { stdin = lines })
  end

  return tools
end
