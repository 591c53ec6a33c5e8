local system = require "system"

-- Once kafmoon is loaded its loop has to keep turning, since a mock may have requests to answer.
local function pause(seconds)
  local runtime = package.loaded["kafmoon.runtime"]
  if not runtime then return system.sleep(seconds) end
  assert(runtime.sleep_until(runtime.now() + seconds))
end

-- Calls `check` until it returns something true, and returns that. At the timeout it raises, with
-- the second result of `check` as the reason.
return function(check, timeout)
  timeout = timeout or 30
  local started = system.monotime()
  while true do
    local result, reason = check()
    if result then return result end
    local waited = system.monotime() - started
    if waited > timeout then
      error(
        ("still not so after %g s: %s"):format(timeout, tostring(reason or "no reason given")),
        2
      )
    end
    pause(math.min(0.001 + waited / 10, 0.05))
  end
end
