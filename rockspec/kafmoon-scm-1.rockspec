rockspec_format = "3.0"
package = "kafmoon"
version = "scm-1"

-- `luarocks make` builds the checkout that it runs in. To install or pack from anywhere else,
-- put the repository's address here.
source = { url = "git+file://." }

description = {
  summary = "A Kafka client for LuaJIT scripts, OpenResty and the command line",
  license = "Apache-2.0",
}

supported_platforms = { "linux" }

-- LuaJIT is checked for at load: LuaRocks itself often runs on plain Lua 5.1.
-- The other two serve the `kafmoon` command alone.
dependencies = { "lua == 5.1", "argparse", "lua-cjson" }

-- There are no external_dependencies, as the Makefile's own check names the missing packages.
build = {
  type = "make",
  variables = { CFLAGS = "$(CFLAGS)", BUILD = "build/rock" },
  install_variables = { BINDIR = "$(BINDIR)", LUADIR = "$(LUADIR)", LIBDIR = "$(LIBDIR)" },
  copy_directories = { "docs" },
}

-- A wrapper would run the command with LuaRocks' interpreter, which need not be LuaJIT.
deploy = { wrap_bin_scripts = false }
