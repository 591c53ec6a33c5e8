local files = {}

-- The checkout's absolute path.
files.root = require("pl.path")
  .abspath(debug.getinfo(1, "S").source:match "^@(.*)spec/support/")
  :gsub("/$", "")

files.build = require("pl.path").abspath(os.getenv "BUILD" or "build", files.root)

function files.read(path)
  local file = assert(io.open(path, "rb"))
  local contents = file:read "*a"
  file:close()
  return contents
end

function files.write(path, contents)
  local file = assert(io.open(path, "wb"))
  assert(file:write(contents))
  assert(file:close())
  return path
end

return files
