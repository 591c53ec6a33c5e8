local eventually = require "spec.support.eventually"
local path = require "pl.path"
local process = require "spec.support.process"

local function is_alive(pid)
  local stat = io.open("/proc/" .. pid .. "/stat")
  if not stat then return false end
  local line = stat:read "*a"
  stat:close()
  return line ~= nil and not line:find "%) Z"
end

describe("child processes", function()
  it("get their arguments, input and environment unchanged", function()
    local script = [[cat; printf %s "$1" "$GREETING" >&2; exit 3]]
    local options = { stdin = "a\0b", env = { GREETING = "$x y" } }
    local result = process.run({ "sh", "-c", script, "sh", "'; *" }, options)
    assert.same({ status = 3, stdout = "a\0b", stderr = "'; *$x y" }, result)
  end)

  it("can be fed a piece at a time", function()
    local child = process.spawn({ "cat" }, { stdin = true })
    child:write "one"
    eventually(function()
      return child:stdout() == "one"
    end)
    child:close_stdin()
    assert.equal(0, child:wait().status)
  end)

  it("fail the spec when they overrun", function()
    assert.error_matches(function()
      process.run({ "sleep", "60" }, { timeout = 0.05 })
    end, "sleep 60 has not ended")
  end)

  it("and their children and files go when the run is killed", function()
    local run = process.spawn(process.lua [[
      local process = require "spec.support.process"
      local child = process.spawn { "sh", "-c", "sleep 60 & echo $!; wait" }
      require "spec.support.eventually"(function() return child:stdout() ~= "" end)
      io.write(child.stdout_path, " ", child:stdout())
      io.flush()
      child:wait()
    ]])
    local file, grandchild = eventually(function()
      return run:stdout():match ".*\n"
    end):match "(.*) (%d+)"
    assert.is_true(is_alive(grandchild))
    run:signal "KILL"
    assert.equal(137, run:wait().status)
    eventually(function()
      return not is_alive(grandchild) and not path.exists(file)
    end)
  end)
end)
