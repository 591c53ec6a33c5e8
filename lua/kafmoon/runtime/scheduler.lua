-- Runs what is ready: deferred calls, workflows, and user callbacks. The host decides when.
local Queue = require "kafmoon.runtime.queue"
local errors = require "kafmoon.errors"
local log = require "kafmoon.log"
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"

---What differs between a script and an nginx worker.
---@class kafmoon.Host
---@field name string
---@field refuse_start fun(): kafmoon.Error?
---@field attach fun(): kafmoon.Error? called with each new loop
---@field kick fun() there is work; see that a turn comes
---@field enter_workflow fun() called first on each workflow's stack
---@field start_thread fun(fn: function, arg: any) runs user code until it first waits
---@field cannot_wait? fun(): kafmoon.Error?
---@field wait fun(condition: kafmoon.Condition, deadline: number): kafmoon.Outcome
---@field breathe fun()
---@field shield fun(fn: function, ...: any): ...

---@class kafmoon.Scheduler
---@field host kafmoon.Host
---@field running thread|false the coroutine that the scheduler is resuming
---@field forbidden string|false while set, names what is running and may not wait
local scheduler = { running = false, forbidden = false, callbacks_running = 0 }

-- nginx replaces the coroutine functions with ones that are tied to a request.
local create = rawget(coroutine, "_create") or coroutine.create
local resume = rawget(coroutine, "_resume") or coroutine.resume
scheduler.yield = rawget(coroutine, "_yield") or coroutine.yield

-- Enough for any chain of hand-overs, yet work that keeps making work cannot starve I/O.
local PASSES = 16

local process = native.km_this_process()
local ready, callbacks, collected = Queue.new(), Queue.new(), {}
local generation

---Called after a fork, by modules that hold state of the parent's.
---@type function[]
scheduler.resets = {}

---Makes sure that this process has a loop.
---@return integer? generation changes after a fork
---@return kafmoon.Error?
function scheduler.start()
  if generation == process.forks then return generation end
  local err = scheduler.host.refuse_start()
  if err then return nil, err end
  if generation then
    ready:clear()
    callbacks:clear()
    generation, collected, scheduler.callbacks_running = nil, {}, 0
    for _, reset in ipairs(scheduler.resets) do
      reset()
    end
  end
  local created
  created, err = loop.create()
  err = created and scheduler.host.attach() or err
  if err then return nil, err end
  generation = process.forks
  return generation
end

---Whether the loop exists and is this process's own.
---@return boolean
function scheduler.started()
  return generation == process.forks
end

---@param fn function
---@param a? any
---@param b? any
function scheduler.defer(fn, a, b)
  if generation ~= process.forks then assert(scheduler.start()) end
  ready:push(fn, a, b)
  scheduler.host.kick()
end

---@param fn function user code, which may wait
---@param a? any
---@param b? any
function scheduler.callback(fn, a, b)
  if generation ~= process.forks then assert(scheduler.start()) end
  callbacks:push(fn, a, b)
  scheduler.host.kick()
end

---For xpcall: keeps what was raised apart from where.
---@param raised any
---@return { raised: any, traceback: string }
function scheduler.capture(raised)
  return { raised = raised, traceback = debug.traceback("", 2) }
end
local capture = scheduler.capture

---@param what string
---@param captured { raised: any, traceback: string }|string a string if memory or stack ran out
---@return kafmoon.Error
function scheduler.report(what, captured)
  if type(captured) == "string" then captured = { raised = captured, traceback = "" } end
  local _, shown = pcall(tostring, captured.raised)
  local err = errors.new("CALLBACK_FAILED", ("%s raised: %s"):format(what, tostring(shown)))
  log.write("error", err.message, captured.traceback)
  return err
end

---@param thread thread
---@param a? any
---@param b? any
function scheduler.resume(thread, a, b)
  local outer, forbidden = scheduler.running, scheduler.forbidden
  scheduler.running, scheduler.forbidden = thread, false
  local ok, raised = resume(thread, a, b)
  scheduler.running, scheduler.forbidden = outer, forbidden
  if not ok then
    scheduler.report("a workflow", { raised = raised, traceback = debug.traceback(thread, "") })
  end
end

---Runs `fn(arg)` on a coroutine of the scheduler's own, until it first waits.
---@param fn function
---@param arg any
function scheduler.start_thread(fn, arg)
  scheduler.resume(create(fn), arg)
end

---@param workflow { name: string, fn: function, n: integer }
local function run_workflow(workflow)
  scheduler.host.enter_workflow()
  local ok, captured = xpcall(workflow.fn, capture, unpack(workflow, 1, workflow.n))
  if not ok then scheduler.report("kafmoon's " .. workflow.name .. " workflow", captured) end
end

---@param name string
---@param fn function
---@param ... any
function scheduler.workflow(name, fn, ...)
  local workflow = { name = name, fn = fn, n = select("#", ...), ... }
  scheduler.defer(scheduler.start_thread, run_workflow, workflow)
end

---@param forbidden string|false
---@param what string
---@param ok boolean
---@param ... any
---@return boolean, ...
local function after_protected(forbidden, what, ok, ...)
  scheduler.forbidden = forbidden
  if ok then return true, ... end
  return false, scheduler.report(what, ...)
end

---Calls user code that may not wait. If it raises, that is logged and returned.
---@param what string
---@param fn function
---@param ... any
---@return boolean ok
---@return any ... its results, or the error
function scheduler.protect(what, fn, ...)
  local forbidden = scheduler.forbidden
  scheduler.forbidden = what
  return after_protected(forbidden, what, xpcall(fn, capture, ...))
end

-- If a callback waits, the next thread goes on with the queue.
local function run_callbacks()
  scheduler.callbacks_running = scheduler.callbacks_running + 1
  while callbacks.last > 0 do
    local fn, a, b = callbacks:pop()
    local ok, captured = xpcall(fn, capture, a, b)
    if not ok then scheduler.report("a callback", captured) end
  end
  scheduler.callbacks_running = scheduler.callbacks_running - 1
end

local function run_ready()
  while collected[1] do
    local call = table.remove(collected)
    if call.generation == generation then call.fn(call.arg) end
  end
  -- Callbacks go first, so that they have run by the time that a waiter hears of the same event.
  for _ = 1, PASSES do
    local count = (ready.last - ready.first + 1) / 3
    repeat
      while callbacks.last > 0 do
        scheduler.host.start_thread(run_callbacks)
      end
      if ready.last == 0 then return end
      local fn, a, b = ready:pop()
      fn(a, b)
      count = count - 1
    until count <= 0
  end
end

local function dispatch_and_run()
  loop.dispatch()
  run_ready()
end

---Runs what is ready; with `events`, after handing out the loop's events.
---@param events boolean
function scheduler.run(events)
  local outer, forbidden = scheduler.running, scheduler.forbidden
  scheduler.running, scheduler.forbidden = false, "kafmoon's dispatcher"
  local ok, captured = xpcall(events and dispatch_and_run or run_ready, capture)
  scheduler.running, scheduler.forbidden = outer, forbidden
  if not ok then
    scheduler.report("kafmoon's dispatcher", captured --[[@as any]])
  end
end

---@return boolean
function scheduler.has_work()
  return ready.last > 0 or callbacks.last > 0 or collected[1] ~= nil
end

-- A finalizer may run at any allocation, so it only leaves a note.
local anchored = setmetatable({}, { __mode = "k" })
local anchor_prototype = newproxy(true)
getmetatable(anchor_prototype).__gc = function(anchor)
  collected[#collected + 1] = anchored[anchor]
end

---Returns an anchor for a handle to keep. Once it is garbage, `fn(arg)` runs on a later turn.
---@param fn function
---@param arg any must not refer to the handle
---@return userdata
function scheduler.on_collect(fn, arg)
  local anchor = newproxy(anchor_prototype)
  anchored[anchor] = { fn = fn, arg = arg, generation = generation }
  return anchor
end

return scheduler
