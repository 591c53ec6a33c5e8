local process = require "spec.support.process"

describe("the demo", function()
  it("loses a broker, retries, and reads everything back", function()
    local output = process.output({ "tools/lua", "examples/demo.lua" }, { timeout = 60 })
    assert.matches("Stopping broker 2.*retry.*Read back all 3000 records", output)
  end)
end)
