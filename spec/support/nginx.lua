-- A real nginx on loopback, with this checkout on its Lua paths. NGINX=path picks another build.
local cjson = require "cjson"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local free_port = require "spec.support.free_port"
local List = require "pl.List"
local process = require "spec.support.process"
local Request = require "spec.support.http"
local tablex = require "pl.tablex"

local BINARY = os.getenv "NGINX" or "/usr/sbin/nginx"

-- nginx would search these paths too, and takes NGINX for a list of sockets.
local UNSET = { LUA_PATH = false, LUA_CPATH = false, NGINX = false }

local CONFIGURATION = [[
worker_processes $workers;
error_log stderr $log_level;
pid nginx.pid;
$main
events { worker_connections 4096; }
http {
  lua_package_path "";
  lua_package_cpath "";
  access_log off;
  $http
  server {
    listen 127.0.0.1:8080;
    location = /run {
      lua_need_request_body on;
      client_body_buffer_size 1m;
      content_by_lua_block {
        local json = require "cjson"
        local job = json.decode(ngx.req.get_body_data())
        local chunk = assert(loadstring('local kafka = require "kafmoon" ' .. job.source, "=spec"))
        local results = { xpcall(chunk, function(raised)
          return debug.traceback(tostring(raised))
        end, unpack(job.arguments)) }
        assert(results[1], results[2])
        ngx.print(json.encode { unpack(results, 2, table.maxn(results)) })
      }
    }
    $server
  }
}
]]

local nginx = {}

local Server = {}
Server.__index = Server

local running = {}

-- OpenResty has the Lua module built in.
local function module_lines()
  local built = process.run({ BINARY, "-V" }).stderr
  if built:find "%-%-add%-module=%S*lua" then return "" end
  local folder = assert(built:match "%-%-modules%-path=(%S+)", built)
  local lines = "load_module %s/ndk_http_module.so;\nload_module %s/ngx_http_lua_module.so;\n"
  return lines:format(folder, folder)
end

local function replace(text, pattern, replacement)
  return (text:gsub(pattern, function()
    return replacement
  end))
end

-- Makes a configuration use this run's port and paths, and write nowhere but in its own folder.
local function localize(server, text)
  local settings, temporary = server.settings, "\nhttp {"
  for _, kind in ipairs { "client_body", "proxy", "fastcgi", "uwsgi", "scgi" } do
    temporary = ("%s %s_temp_path %s;"):format(temporary, kind, kind)
  end
  local lua_path = settings.lua_path or files.root .. "/lua/?.lua;;"
  local lua_cpath = settings.lua_cpath or files.build .. "/lib/?.so;;"
  text = replace(text, "\nhttp {", temporary)
  text = replace(text, 'lua_package_path %b""', ("lua_package_path %q"):format(lua_path))
  text = replace(text, 'lua_package_cpath %b""', ("lua_package_cpath %q"):format(lua_cpath))
  text = replace(text, "127%.0%.0%.1:8080", "127.0.0.1:" .. server.port)
  text = replace(text, "127%.0%.0%.1:9092", settings.bootstrap_servers or "127.0.0.1:1")
  return module_lines() .. replace(text, "load_module [^\n]*", "")
end

local function configuration(settings)
  if settings.example then
    return files.read(("%s/examples/nginx/%s.conf"):format(files.root, settings.example))
  end
  local defaults = { workers = 1, log_level = "notice", main = "", http = "", server = "" }
  return (CONFIGURATION:gsub("%$([%w_]+)", tablex.update(defaults, settings)))
end

local function await_workers(server, old)
  local wanted = tonumber(files.read(server.file):match "worker_processes (%d+)")
  eventually(function()
    if not server.child:running() then error("nginx ended:\n" .. server:log(), 0) end
    local workers = server:workers()
    return #workers == wanted and not old:contains(workers[1]), server:log()
  end)
end

-- Settings, all optional:
--   example              the name of a file in examples/nginx, in place of the next five
--   main, http, server   directives for those contexts
--   workers, log_level   1 and "notice"
--   bootstrap_servers    replaces each 127.0.0.1:9092 in the configuration
--   lua_path, lua_cpath  in place of the checkout's
--   prefix               words before the command, such as { "taskset", "-c", "1" }
--   user                 runs all of nginx as this user, if the specs run as root
--   env                  as for process.spawn; nginx hands on only what an `env` directive names
function nginx.start(settings)
  local directory = process.temporary_directory()
  local server = setmetatable({ settings = settings, directory = directory }, Server)
  server.port, server.file = free_port(), directory .. "/nginx.conf"
  server.url = "http://127.0.0.1:" .. server.port
  files.write(server.file, localize(server, configuration(settings)))

  local argv, globals = List(settings.prefix or {}), "daemon off;"
  local as_root = process.output { "id", "-u" } == "0\n"
  if as_root and settings.user then
    process.output { "chown", settings.user, directory }
    argv:extend { "setpriv", "--reuid", settings.user, "--regid", "nogroup", "--clear-groups" }
  elseif as_root then
    globals = globals .. " user root;" -- nobody else may be able to read the checkout
  end
  argv:extend { BINARY, "-p", directory, "-c", server.file, "-e", "stderr", "-g", globals }
  server.child = process.spawn(argv, { env = tablex.union(UNSET, settings.env or {}) })
  running[server] = true
  await_workers(server, List())
  return server
end

-- For `after_each`.
function nginx.stop_all()
  for server in pairs(running) do
    server:stop()
  end
end

function Server:log()
  return self.child:stderr()
end

-- Returns the pattern's first capture, once the log has it.
function Server:await_log(pattern, timeout)
  return eventually(function()
    local log = self:log()
    return log:match(pattern), ("%q is not in the log:\n%s"):format(pattern, log:sub(-4000))
  end, timeout)
end

-- The log's lines of level `error` and above.
function Server:errors()
  return List.split(self:log(), "\n"):filter(function(line)
    return line:find "%[error%]" or line:find "%[crit%]" or line:find "%[alert%]"
  end)
end

-- The pids of the workers that take requests; with `all`, of those that are shutting down too.
function Server:workers(all)
  local pids = List()
  local listing = process.run { "ps", "-ww", "-o", "pid=,args=", "--ppid", self.child.pid }
  for pid, rest in listing.stdout:gmatch "(%d+) nginx: worker process([^\n]*)" do
    if all or not rest:find "shutting down" then pids:append(tonumber(pid)) end
  end
  return pids
end

-- A request whose `response` or `abort` comes later. With a body, it is a POST.
function Server:begin(target, body)
  return Request.begin(self.port, target, body)
end

-- Returns { status, body }.
function Server:request(target, body)
  return self:begin(target, body):response()
end

-- Runs Lua in a content handler, with `kafka` in scope, and returns its results. Those, and the
-- arguments, travel as JSON. An example has no such handler.
function Server:run(source, ...)
  local response = self:request("/run", cjson.encode { source = source, arguments = { ... } })
  if response.status ~= 200 then error("the handler failed:\n" .. self:log():sub(-4000), 2) end
  return unpack(cjson.decode(response.body))
end

-- Returns the old workers' pids, once new ones have taken over.
function Server:reload()
  local old = self:workers()
  self.child:signal "HUP"
  await_workers(self, old)
  return old
end

function Server:await_old_workers(timeout)
  eventually(function()
    return #self:workers(true) == #self:workers(), "an old worker lives on:\n" .. self:log()
  end, timeout)
end

-- Waits for the end after a signal: QUIT, the graceful one, by default.
function Server:quit(signal, timeout)
  running[self] = nil
  self.child:signal(signal or "QUIT")
  self.child:wait(timeout)
  -- The master itself kills workers that are slow to obey TERM.
  local crash = self:log():gsub("on signal 9\n", ""):match "[^\n]*exited on signal[^\n]*"
  assert(not crash, crash)
end

function Server:stop()
  for _, pid in ipairs(self:workers(true)) do
    process.run { "kill", "-KILL", pid }
  end
  self:quit "TERM"
end

return nginx
