-- Java command lines, with Kafka's jars on the class path.
local files = require "spec.support.files"
local List = require "pl.List"
local path = require "pl.path"
local process = require "spec.support.process"

-- Most of these JVMs live for seconds, so compiling well never pays.
local QUICK_START = {
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-XX:+UnlockDiagnosticVMOptions",
  "-XX:-BytecodeVerificationRemote",
  "-Xmx512m",
}

local java = {}

local folders = {}

-- Without a version, the current release.
function java.jars(version)
  version = version or ""
  local argv = { files.root .. "/tools/kafka/jars", version }
  folders[version] = folders[version] or process.output(argv, { timeout = 900 }):match "[^\n]+"
  return folders[version]
end

-- Returns the folder of the compiled classes.
local function compile(source, class)
  local classes = ("%s/java/%s"):format(files.build, path.basename(java.jars()))
  local compiled, sources = ("%s/%s.class"):format(classes, class), path.dirname(source)
  if not path.exists(compiled) or process.output { "find", sources, "-newer", compiled } ~= "" then
    local javac = List { "javac", "-proc:none", "-J-XX:TieredStopAtLevel=1", "-d", classes }
    javac:extend { "-sourcepath", sources, "-cp", java.jars() .. "/*", source }
    process.output(javac, { timeout = 120 })
  end
  return classes
end

-- Takes `class` and `arguments`, and optionally `sources` (spec/java), `flags` for the JVM,
-- Kafka's `version`, and `full_jit` for a JVM whose speed is measured.
function java.command(program)
  local class_path = java.jars(program.version) .. "/*"
  local source = ("%s/%s/%s.java"):format(files.root, program.sources or "spec/java", program.class)
  if path.exists(source) then class_path = class_path .. ":" .. compile(source, program.class) end
  local argv = List { "java", "-XX:-UsePerfData", "-XX:-PrintWarnings", "-Dfile.encoding=UTF-8" }
  argv:append "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
  argv:extend(program.full_jit and {} or QUICK_START):extend(program.flags or {})
  argv:extend { "-cp", class_path, program.class }:extend(program.arguments or {})
  return setmetatable(argv, nil)
end

return java
