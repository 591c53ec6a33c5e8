local files = require "spec.support.files"

describe("the generated manual", function()
  for _, page in ipairs { "options", "errors" } do
    it(("has docs/%s.md up to date"):format(page), function()
      local committed = files.read(("%s/docs/%s.md"):format(files.root, page))
      assert(committed == require("tools.docs." .. page), "it is stale: run `make docs`")
    end)
  end
end)
