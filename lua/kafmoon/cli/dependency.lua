-- Loads a Lua library that only the command needs, or says how to install it.
local failure = require "kafmoon.console.failure"

local ROCKS = { argparse = "argparse", cjson = "lua-cjson" }

---@param name "argparse"|"cjson"
---@return any
return function(name)
  local found, library = pcall(require, name)
  if found then return library end
  local advice = "cannot load %s: install the Debian package lua-%s, or run: luarocks install %s"
  failure.raise(advice, name, name, ROCKS[name])
end
