-- busted's output: a line for each file, each failure in full, and the totals last.
local pretty = require "pl.pretty"

return function()
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()
  local file_started, passed_before, failed_before

  local function failed()
    return handler.failuresCount + handler.errorsCount
  end

  local function describe(problem)
    local message = problem.message
    if type(message) == "table" and not getmetatable(message) then
      message = pretty.write(message)
    end
    return tostring(message)
  end

  io.stdout:setvbuf "line"

  busted.subscribe({ "file", "start" }, function()
    file_started, passed_before, failed_before = busted.monotime(), handler.successesCount, failed()
    return nil, true
  end)

  busted.subscribe({ "file", "end" }, function(file)
    local verdict = failed() > failed_before and "FAIL" or "ok"
    local count, seconds = handler.successesCount - passed_before, busted.monotime() - file_started
    print(("%-4s %4d %6.1f s  %s"):format(verdict, count, seconds, file.name))
    return nil, true
  end)

  busted.subscribe({ "exit" }, function()
    for _, problem in ipairs(handler.failures) do
      print(("\nFAILED: %s\n%s"):format(problem.name, describe(problem)))
    end
    for _, problem in ipairs(handler.errors) do
      local traceback = problem.trace and problem.trace.traceback or ""
      print(("\nFAILED: %s\n%s%s"):format(problem.name, describe(problem), traceback))
    end
    if handler.pendingsCount > 0 then print() end
    for _, skipped in ipairs(handler.pendings) do
      local reason = skipped.message and ": " .. skipped.message:gsub("^%S+:%d+: ", "")
      print(("SKIPPED: %s%s"):format(skipped.name, reason or ""))
    end
    local skipped = handler.pendingsCount > 0 and (", %d skipped"):format(handler.pendingsCount)
    print(("\n%d passed, %d failed%s"):format(handler.successesCount, failed(), skipped or ""))
    return nil, true
  end)

  return handler
end
