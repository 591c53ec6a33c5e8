local files = require "spec.support.files"
local kafka = require "kafmoon"
local mock = require "kafmoon.mock"
local nginx = require "spec.support.nginx"
local User = require "spec.install.user"

-- Debian's packages stand in for the rocks that the command needs, so nothing is downloaded.
local function luarocks(verb, file)
  return ("luarocks --lua-version=5.1 --local %s --deps-mode=none %s\n"):format(verb, file or "")
end

local ROCKSPEC_WITH_ADDRESS = [[
  cd kafmoon
  git init --quiet
  git add .
  git -c user.name=user -c user.email=user@localhost commit --quiet --message Copy
  cd
  sed "s|git+file://[^\"]*|git+file://$HOME/kafmoon|" kafmoon/rockspec/*.rockspec \
    >kafmoon-scm-1.rockspec
]]

local WAYS = {
  { "make install", ".local", 'make -C kafmoon install PREFIX="$HOME/.local"' },
  {
    "make install into DESTDIR",
    "staged files/opt/kafmoon",
    'make -C kafmoon install PREFIX=/opt/kafmoon DESTDIR="$HOME/staged files" CFLAGS=-O0',
  },
  { "luarocks make", ".luarocks", "cd kafmoon\n" .. luarocks "make" },
  {
    "a packed rock",
    ".luarocks",
    ROCKSPEC_WITH_ADDRESS
      .. "luarocks pack kafmoon-scm-1.rockspec\nrm -rf kafmoon\n"
      .. luarocks("install", "kafmoon-scm-1.src.rock"),
  },
  {
    "a rockspec with a git address",
    ".luarocks",
    ROCKSPEC_WITH_ADDRESS .. luarocks("install", "kafmoon-scm-1.rockspec"),
  },
}

for _, way in ipairs(WAYS) do
  local name, folder, commands = unpack(way)

  describe(name .. ", as an ordinary user,", function()
    local user, prefix, lua_path, lua_cpath, cluster

    local function written()
      local values = {}
      for i, record in ipairs(assert(kafka.batch.decode(cluster:read("events", 0)))) do
        values[i] = record.value
      end
      return values
    end

    lazy_setup(function()
      user = User.new()
      user:output("export MAKEFLAGS=-j2\n" .. commands .. "\ncd\nrm -rf kafmoon")
      prefix = user.home .. "/" .. folder
      lua_path, lua_cpath = prefix .. "/share/lua/5.1/?.lua;;", prefix .. "/lib/lua/5.1/?.so;;"
    end)

    before_each(function()
      cluster = assert(mock.cluster {})
    end)

    after_each(function()
      nginx.stop_all()
      cluster:close()
    end)

    it("gives a working require", function()
      files.write(
        user.home .. "/send.lua",
        [[
          local client = require("kafmoon").client { bootstrap_servers = arg[1] }
          assert(client:producer({ compression_type = "zstd" }):send_sync("events", nil, "script"))
          print(package.searchpath("kafmoon.libkafmoon", package.cpath))
        ]]
      )
      local command = "LUA_PATH='%s' LUA_CPATH='%s' luajit send.lua %s"
      local library = user:output(command:format(lua_path, lua_cpath, cluster.bootstrap_servers))
      assert.equal(prefix .. "/lib/lua/5.1/kafmoon/libkafmoon.so\n", library)
      assert.same({ "script" }, written())
    end)

    it("gives a command that works with no paths set", function()
      local script = [[
        PATH='%s/bin':$PATH brokers=%s
        echo command | kafmoon -b $brokers produce events
        kafmoon -b $brokers consume events --until-end
      ]]
      assert.equal("command\n", user:output(script:format(prefix, cluster.bootstrap_servers)))
      assert.same({ "command" }, written())
    end)

    it("runs the nginx example", function()
      local server = nginx.start {
        example = "endpoint",
        user = "nobody",
        lua_path = lua_path,
        lua_cpath = lua_cpath,
        bootstrap_servers = cluster.bootstrap_servers,
      }
      assert.equal(200, server:request("/events?key=alice", "nginx").status, server:log())
      assert.same({ "nginx" }, written())
    end)
  end)
end
