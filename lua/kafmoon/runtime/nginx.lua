-- The host for an nginx worker: nginx watches our loop, and handlers wait on semaphores.
local ffi = require "ffi"
local Waiter = require "kafmoon.runtime.waiter"
local errors = require "kafmoon.errors"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local pump = require "kafmoon.runtime.pump"
local scheduler = require "kafmoon.runtime.scheduler"
local semaphore = require "ngx.semaphore"
local standalone = require "kafmoon.runtime.standalone"

local ngx = rawget(_G, "ngx")
local get_request = require("resty.core.base").get_request
local set_request = require "thread.exdata"
local isyieldable = rawget(coroutine, "isyieldable")

---@class kafmoon.NginxHost: kafmoon.Host
local host = { name = "nginx", kick = pump.kick, start_thread = pump.start_thread }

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
local POOLED_SEMAPHORES = 1024

---@type kafmoon.Error?
local attach_error

function host.refuse_start()
  if attach_error or ngx.get_phase() ~= "init" then return attach_error end
  return errors.new(
    "CANNOT_WAIT",
    "init_by_lua runs before the workers exist; make clients and producers there, but first use "
      .. "them in init_worker_by_lua or a request"
  )
end

function host.attach()
  local problem = "only the http subsystem is supported"
  if ngx.config.subsystem == "http" then
    local reason = native.km_nginx_attach(loop.pointer, pump.prepare())
    if reason == nil then return nil end
    problem = ffi.string(reason)
  end
  attach_error = errors.new("SYSTEM_ERROR", "cannot run in this nginx: " .. problem)
  return attach_error
end

-- A coroutine inherits its creator's request, which a workflow outlives.
function host.enter_workflow()
  set_request(ffi.cast("void *", 0))
end

---@type table<string, kafmoon.Error>
local refusals = {}

function host.cannot_wait()
  local phase = ngx.get_phase()
  if phase == "exit_worker" then return nil end
  if YIELDING_PHASES[phase] and (not isyieldable or isyieldable()) then return nil end
  local place = YIELDING_PHASES[phase] and "inside require or a C function"
    or ("in the %s phase"):format(phase)
  refusals[place] = refusals[place]
    or errors.new(
      "CANNOT_WAIT",
      ("nginx cannot wait %s; use producer:send or client:send, which do not wait, "):format(place)
        .. "or move the call into kafka.spawn"
    )
  return refusals[place]
end

---@param sleeper table
local function post(sleeper)
  pump.sleepers[sleeper] = nil
  -- Once the worker drains by itself nobody will resume, and the semaphore may have been freed.
  if scheduler.host == host then sleeper:post(1) end
end

local pool, pooled = {}, 0

---@param condition kafmoon.Condition
---@param deadline number
---@return kafmoon.Outcome
local function sleep(condition, deadline)
  local sleeper = pool[pooled]
  if sleeper then
    pool[pooled], pooled = nil, pooled - 1
  else
    sleeper = semaphore.new()
  end
  local waiter = Waiter.new(condition, deadline, post, sleeper)
  if not Waiter.current_task() then pump.sleepers[sleeper] = true end
  local posted
  repeat
    pump.kick()
    posted = sleeper:wait(1)
    -- With no timer to spare for the pump, the deadline is ours to keep.
    if not posted and not pump.alive and native.km_now() > deadline then waiter:wake("expired") end
  until waiter.outcome
  if posted and pooled < POOLED_SEMAPHORES then
    pooled = pooled + 1
    pool[pooled] = sleeper
  end
  return waiter.outcome --[[@as kafmoon.Outcome]]
end

function host.wait(condition, deadline)
  if ngx.get_phase() == "exit_worker" then
    scheduler.host = standalone -- nginx's loop has stopped for good
    return standalone.wait(condition, deadline)
  end
  return sleep(condition, deadline)
end

function host.breathe()
  if get_request() then pump.kick() end
end

function host.shield(fn, ...)
  return fn(...)
end

return host
