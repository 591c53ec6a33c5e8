-- Runs the `kafmoon` command of this checkout.
local files = require "spec.support.files"
local List = require "pl.List"
local process = require "spec.support.process"
local tablex = require "pl.tablex"

local command = { PATH = files.root .. "/bin/kafmoon" }

-- Through tools/lua, which knows the run's interpreter and sanitizer.
function command.argv(words)
  return List({ files.root .. "/tools/lua", command.PATH }):extend(words)
end

function command.environment(more)
  local cleared = { KAFMOON_BOOTSTRAP_SERVERS = false, KAFMOON_LOG = false, NO_COLOR = false }
  return tablex.update(cleared, more or {})
end

-- Takes the options of process.spawn.
function command.spawn(words, options)
  options = tablex.copy(options or {})
  options.env = command.environment(options.env)
  return process.spawn(command.argv(words), options)
end

function command.run(words, options)
  return command.spawn(words, options):wait(60)
end

-- For a command that has to succeed, and say nothing on stderr. Returns its stdout.
function command.output(words, options)
  local result = command.run(words, options)
  if result.status ~= 0 or result.stderr ~= "" then
    error(
      ("kafmoon %s: status %d\n%s"):format(List(words):join " ", result.status, result.stderr),
      2
    )
  end
  return result.stdout
end

-- A folder for PATH, so that a shell finds the command by its name.
function command.folder()
  if not command.bin then
    command.bin = process.temporary_directory()
    local script = ('#!/bin/sh\nexec "%s/tools/lua" "%s" "$@"\n'):format(files.root, command.PATH)
    process.output { "chmod", "+x", files.write(command.bin .. "/kafmoon", script) }
  end
  return command.bin
end

-- Starts a line of bash in which `kafmoon` is the command, and any stage of a pipe can fail it.
function command.shell(line, env)
  env = command.environment(env)
  env.PATH = command.folder() .. ":" .. os.getenv "PATH"
  return process.spawn({ "bash", "-o", "pipefail", "-c", line }, { env = env })
end

return command
