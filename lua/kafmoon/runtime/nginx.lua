-- The host for an nginx worker: nginx watches our loop, and handlers wait on semaphores.
local Condition = require "kafmoon.runtime.condition"
local errors = require "kafmoon.errors"
local exit = require "kafmoon.runtime.exit"
local ffi = require "ffi"
local native = require "kafmoon.native"
local pump = require "kafmoon.runtime.pump"
local scheduler = require "kafmoon.runtime.scheduler"
local sleepers = require "kafmoon.runtime.sleepers"
local standalone = require "kafmoon.runtime.standalone"

local ngx = rawget(_G, "ngx")
local set_request = require "thread.exdata"

---@class kafmoon.NginxHost: kafmoon.Host
local host = {
  name = "nginx",
  attach = pump.prepare,
  kick = pump.kick,
  start_thread = pump.start_thread,
}

local YIELDING_PHASES = {
  server_rewrite = true,
  rewrite = true,
  access = true,
  precontent = true,
  content = true,
  timer = true,
  ssl_cert = true,
  ssl_client_hello = true,
  ssl_session_fetch = true,
}
local NO_REQUEST = ffi.cast("void *", 0)
-- After a fast shutdown's signal, the master kills a worker in about 1.5 s.
local FAST_SHUTDOWN_SECONDS = 1

---@param problem string
---@return kafmoon.Error
local function cannot_run(problem)
  return errors.new("SYSTEM_ERROR", "cannot run in this nginx: " .. problem)
end

function host.refuse_start()
  if ngx.get_phase() == "init" then
    return errors.new(
      "CANNOT_WAIT",
      "init_by_lua runs before the workers exist; make clients and producers there, but first use "
        .. "them in init_worker_by_lua or a request"
    )
  end
  if ngx.config.subsystem ~= "http" then return cannot_run("only http is supported, not stream") end
  local problem = native.km_nginx_check()
  return problem ~= nil and cannot_run(ffi.string(problem)) or nil
end

-- A coroutine inherits its creator's request, which a workflow outlives.
function host.enter_workflow()
  set_request(NO_REQUEST)
end

-- nginx's `coroutine` table lacks isyieldable. LuaJIT's C function of that name returns 1 or 0, so
-- called from Lua it gives back its argument or nothing.
local if_yieldable = assert(package.loadlib("", "lua_isyieldable"))

function host.cannot_wait()
  local phase = ngx.get_phase()
  if phase == "exit_worker" or (YIELDING_PHASES[phase] and if_yieldable(true)) then return nil end
  local place = YIELDING_PHASES[phase] and "inside require or a C function"
    or ("in the %s phase"):format(phase)
  return errors.new(
    "CANNOT_WAIT",
    ("nginx cannot wait %s; use producer:send or client:send, which do not wait, "):format(place)
      .. "or move the call into kafka.spawn"
  )
end

function host.wait(condition, deadline)
  if ngx.get_phase() == "exit_worker" then
    scheduler.host = standalone -- nginx's loop has stopped for good
    return standalone.wait(condition, deadline)
  end
  pump.kick()
  return sleepers.sleep(condition, deadline, pump.revive)
end

local never = Condition.new()

function host.breathe()
  if scheduler.host ~= host then return scheduler.host.breathe() end
  local may_yield = YIELDING_PHASES[ngx.get_phase()]
  if may_yield and pump.overdue() and not Condition.cannot_wait() then never:wait(0) end
end

function host.shield(fn, ...)
  return fn(...)
end

-- Finalizers run newest first, so this comes before the drain of the runtime's own.
host.hook = newproxy(true)
getmetatable(host.hook).__gc = function()
  set_request(NO_REQUEST) -- the main thread still points to the last request that it served
  pump.forget()
  if not ngx.worker.exiting() then exit.longest = FAST_SHUTDOWN_SECONDS end
end

return host
