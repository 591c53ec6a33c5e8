local files = require "spec.support.files"
local process = require "spec.support.process"

describe("the C library", function()
  local library = files.build .. "/lib/kafmoon/libkafmoon.so"

  it("exports what its header declares and nothing else, all named km_", function()
    local declared, exported = {}, {}
    for name in files.read(files.build .. "/declarations.h"):gmatch "(km_[%w_]+)%s*%(" do
      declared[name] = true
    end
    local symbols = process.output { "nm", "--dynamic", "--defined-only", library }
    for kind, name in symbols:gmatch " (%a) (%S+)\n" do
      assert.matches("^km_", name)
      if kind == "T" then exported[name] = true end
    end
    exported.km_declarations, declared.km_declarations = assert(exported.km_declarations), true
    assert.same(declared, exported)
  end)

  it("exports no function that returns bool, which LuaJIT can crash on", function()
    assert.is_nil(files.read(files.build .. "/declarations.h"):match "bool km_[%w_]+%(")
  end)
end)
