-- busted's output: a line for each file, each failure in full, and the totals last.
local pretty = require "pl.pretty"

return function()
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()
  local file_started, passed_before
  local shown, failed_names = {}, {}

  local function describe(problem)
    local message = problem.message
    if type(message) == "table" and not getmetatable(message) then
      message = pretty.write(message)
    end
    return tostring(message)
  end

  -- After each file, so that a run which is cut short still says what went wrong.
  local function new_failures()
    local texts = {}
    for _, list in ipairs { handler.failures, handler.errors } do
      for _, problem in ipairs(list) do
        if not shown[problem] then
          shown[problem] = true
          local traceback = list == handler.errors and problem.trace and problem.trace.traceback
          local heading = "FAILED: " .. problem.name
          table.insert(failed_names, heading)
          table.insert(texts, ("\n%s\n%s%s\n"):format(heading, describe(problem), traceback or ""))
        end
      end
    end
    return table.concat(texts)
  end

  io.stdout:setvbuf "line"

  busted.subscribe({ "file", "start" }, function()
    file_started, passed_before = busted.monotime(), handler.successesCount
    return nil, true
  end)

  busted.subscribe({ "file", "end" }, function(file)
    local failures = new_failures()
    local verdict = failures == "" and "ok" or "FAIL"
    local count, seconds = handler.successesCount - passed_before, busted.monotime() - file_started
    io.write(("%-4s %4d %6.1f s  %s\n"):format(verdict, count, seconds, file.name), failures)
    return nil, true
  end)

  busted.subscribe({ "exit" }, function()
    io.write(new_failures(), "\n")
    for _, skipped in ipairs(handler.pendings) do
      local reason = skipped.message and ": " .. skipped.message:gsub("^%S+:%d+: ", "")
      print(("SKIPPED: %s%s"):format(skipped.name, reason or ""))
    end
    for _, name in ipairs(failed_names) do
      print(name)
    end
    local skipped = handler.pendingsCount > 0 and (", %d skipped"):format(handler.pendingsCount)
    print(("%d passed, %d failed%s"):format(handler.successesCount, #failed_names, skipped or ""))
    return nil, true
  end)

  return handler
end
