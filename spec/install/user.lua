-- An ordinary user with an empty home and a bare environment, who cannot see this checkout's build.
local files = require "spec.support.files"
local List = require "pl.List"
local process = require "spec.support.process"

local IS_ROOT = process.output { "id", "-u" } == "0\n"
local AS_NOBODY = { "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups" }

local User = {}
User.__index = User

-- Its home holds a copy of the sources, in `kafmoon`.
function User.new()
  local home = process.temporary_directory()
  local copy =
    [[mkdir "$2" && tar -C "$1" --exclude=./build --exclude=./.git -c . | tar -C "$2" -x]]
  process.output { "sh", "-c", copy, "sh", files.root, home .. "/kafmoon" }
  if IS_ROOT then process.output { "chown", "-R", "nobody:nogroup", home } end
  return setmetatable({ home = home }, User)
end

-- The argv that runs a shell script in the user's home.
function User:shell(script)
  local argv = List(IS_ROOT and { unpack(AS_NOBODY) } or {})
  argv:extend { "env", "-i", "--chdir=" .. self.home, "HOME=" .. self.home }
  argv:extend { "USER=" .. (IS_ROOT and "nobody" or os.getenv "USER" or "user") }
  return argv:extend { "PATH=" .. os.getenv "PATH" .. ":/usr/sbin", "sh", "-ec", script }
end

function User:run(script)
  return process.run(self:shell(script), { timeout = 300 })
end

-- For a script that has to succeed.
function User:output(script)
  return process.output(self:shell(script), { timeout = 300 })
end

return User
