-- A consumer's end: the last callback, the last commit, and leaving the group.
local errors = require "kafmoon.errors"
local runtime = require "kafmoon.runtime"

local closing = {}

---@class kafmoon.Closing
---@field deadline number
---@field ended kafmoon.Condition
---@field over boolean
---@field error? kafmoon.Error

-- A caller that will not wait still wants the commit made and the group left.
local LEAST_SECONDS = 1
local LAST_WORD_SECONDS = 0.2

---@param engine kafmoon.ConsumerEngine
---@param deadline number
---@return kafmoon.Error?
local function hand_back(engine, deadline)
  local ownership, commits, partitions = engine.ownership, engine.commits, engine.assignment:list()
  local undisturbed = engine.weak.handle and not (next(ownership.calling) or engine.failure)
  if engine.subscription and partitions[1] and undisturbed then
    ownership:call("on_revoke", partitions, deadline)
  end
  local _, err = commits:commit_finished(deadline)
  local last = commits.queue[#commits.queue]
  if last then commits:await(last, deadline) end
  return err
end

---@param engine kafmoon.ConsumerEngine
---@param state kafmoon.Closing
local function finish(engine, state)
  state.error = hand_back(engine, state.deadline)
  if engine.member then engine.member:leave(state.deadline) end
  engine.ownership:remove(engine.assignment:list())
  engine.topic_watch:stop()
  if engine.subscription then engine.subscription:close() end
  engine.client:disown(engine)
  engine.core:release()
  runtime.leave_exit(engine)
  state.over = true
  state.ended:notify()
end

---Begins to close, unless that has begun.
---@param engine kafmoon.ConsumerEngine
---@param deadline number
---@param abrupt? boolean the script did not ask for this, so it may not be done with its last batch
---@return kafmoon.Closing
function closing.start(engine, deadline, abrupt)
  if engine.closing then return engine.closing end
  deadline = math.max(deadline, runtime.now() + LEAST_SECONDS)
  engine.closing = { deadline = deadline, ended = runtime.condition(), over = false }
  engine.closed = true
  if not abrupt then engine.delivery:advance(false) end
  engine.delivery:cut()
  engine.delivery.returned:notify()
  engine.fetcher:stop()
  engine.commits:stop()
  engine.changed:notify()
  runtime.workflow("consumer close", finish, engine, engine.closing)
  return engine.closing
end

---@param engine kafmoon.ConsumerEngine
---@param deadline number
---@return true?
---@return kafmoon.Error? err why the last commit failed
function closing.close(engine, deadline)
  -- The last on_revoke may call close again, and must not wait for itself.
  if engine.closing and engine.ownership:is_calling_back() then return true end
  local state = runtime.shield(closing.start, engine, deadline)
  -- The work itself ends by its deadline, with a better message than this wait could give.
  if deadline >= state.deadline then deadline = deadline + LAST_WORD_SECONDS end
  while not state.over do
    local woken, err = state.ended:wait(deadline)
    if not woken and not state.over then
      if err.name ~= "WAIT_TIMED_OUT" then return nil, err end
      return nil, errors.new(err.code, "the consumer is still committing and leaving its group")
    end
  end
  return not state.error or nil, state.error
end

return closing
