-- The time that a process takes to start, load its client and end.
local cjson = require "cjson"
local drivers = require "tools.bench.clients.drivers"
local files = require "spec.support.files"
local List = require "pl.List"
local process = require "spec.support.process"
local utils = require "pl.utils"

---@param row bench.ClientRow
---@return bench.Session
return function(row)
  return {
    sample = function(name)
      local saved = process.temporary_path ".json"
      local argv = List { "hyperfine", "--shell=none", "--warmup=1", "--export-json", saved }
      argv:append(name == "java" and "--runs=2" or "--runs=30")
      process.output(argv:append(utils.quote_arg(drivers[name](row).argv)))
      return { records = 1, wall_s = cjson.decode(files.read(saved)).results[1].median }
    end,
    close = function() end,
  }
end
