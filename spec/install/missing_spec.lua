local files = require "spec.support.files"
local process = require "spec.support.process"

describe("a missing library is named by its package", function()
  local function make_with_broken_header(header)
    local folder = process.temporary_directory()
    files.write(folder .. "/" .. header, "#error This machine has no such header\n")
    local argv = { "make", "-C", files.root, "BUILD=" .. folder, "CPPFLAGS=-I" .. folder }
    return process.run(argv, { env = { MAKEFLAGS = false }, timeout = 120 })
  end

  for header, package in pairs { ["ev.h"] = "libev-dev", ["ares.h"] = "libc-ares-dev" } do
    it("when building without " .. header, function()
      local result = make_with_broken_header(header)
      assert.not_equal(0, result.status)
      assert.matches("apt-get install " .. package .. "\n", result.stderr, 1, true)
    end)
  end

  for stem, package in pairs {
    libcares = "libc-ares2",
    libev = "libev4",
    libisal = "libisal2",
    liblz4 = "liblz4-1",
    libsnappy = "libsnappy1v5",
    libzstd = "libzstd1",
  } do
    it("when loading without " .. stem, function()
      -- A copy that asks for a version which no machine has.
      local build = process.temporary_directory()
      local library = "/lib/kafmoon/libkafmoon.so"
      local copy = files.read(files.build .. library):gsub(stem .. "%.so%.%d%z", stem .. ".so.0\0")
      process.output { "mkdir", "-p", build .. "/lib/kafmoon" }
      files.write(build .. library, copy)
      local result = process.run(process.lua('require "kafmoon"', { env = { BUILD = build } }))
      assert.equal(1, result.status)
      assert.matches(package, result.stderr, 1, true)
    end)
  end

  for module, package in pairs { argparse = "lua-argparse", cjson = "lua-cjson" } do
    it("when the command lacks " .. module, function()
      local hide = ("package.preload.%s = function() error 'not found' end"):format(module)
      local argv = { files.root .. "/bin/kafmoon", "--mock", "request", "Metadata", "{}" }
      local result = process.run(argv, { env = { LUA_INIT = hide } })
      assert.not_equal(0, result.status)
      assert.matches(package, result.stderr, 1, true)
      assert.not_matches("traceback", result.stderr)
    end)
  end
end)
