-- The client, as scripts see it. It starts nothing until it is used, and again after a fork.
local Hooks = require "kafmoon.client.hooks"
local Raw = require "kafmoon.client.raw"
local arguments = require "kafmoon.client.arguments"
local errors = require "kafmoon.errors"
local misuse = require "kafmoon.misuse"
local pool = require "kafmoon.client.pool"
local runtime = require "kafmoon.runtime"
local settings = require "kafmoon.client.settings"
local view = require "kafmoon.client.view"

---A producer or consumer.
---@class kafmoon.Child
---@field kind? string consumers close first
---@field shutdown fun(self: any, deadline: number): boolean?, kafmoon.Error?

---@class kafmoon.Client
---@field settings kafmoon.ClientSettings
---@field options table<string, any>
---@field given table<string, any>
---@field children table<kafmoon.Child, true> weak: one that still has work is kept by that work
---@field lease? { core: kafmoon.Core? } apart from the client, so that it can be given back later
---@field anchor? userdata
---@field raw? kafmoon.RawRequests
---@field hooks? kafmoon.Hooks
---@field closing? boolean
---@field closed? boolean
local Client = {}
Client.__index = Client

local check_settings = require("kafmoon.options.recent")(settings.new)

local WEAK_KEYS = { __mode = "k" }
-- Unless `close` is given a timeout, raw requests get this many seconds more.
local RAW_GRACE = 1

---@param options table
---@return kafmoon.Client
function Client.new(options)
  local checked = check_settings(options)
  local self = {
    settings = checked,
    options = checked.options,
    given = checked.given,
    children = setmetatable({}, WEAK_KEYS),
    lease = nil, -- room for what the first use adds
    raw = nil,
    anchor = nil,
  }
  return setmetatable(self, Client)
end

function Client:__tostring()
  local addresses = {}
  for i, where in ipairs(self.settings.bootstrap) do
    addresses[i] = where.text
  end
  return "kafmoon client of " .. table.concat(addresses, ",") .. (self.closed and " (closed)" or "")
end

---@param lease { core: kafmoon.Core? }
local function give_back(lease)
  local core = lease.core
  lease.core = nil
  if core and core.generation == runtime.start() then core:release() end
end

---@param self kafmoon.Client
---@param generation integer
---@return kafmoon.Core
local function attach(self, generation)
  local core = pool.acquire(self.settings, generation)
  self.lease, self.raw = { core = core }, Raw.new(core)
  self.anchor = runtime.on_collect(give_back, self.lease)
  if self.hooks then core:add_hooks(self.hooks) end
  return core
end

---This process's running half of the client.
---@return kafmoon.Core?
---@return kafmoon.Error?
function Client:core()
  if self.closed then return nil, errors.new("CLOSED", "the client has been closed") end
  local generation, err = runtime.start()
  if not generation then return nil, err end
  local core = self.lease and self.lease.core
  if core and core.generation == generation then return core end
  return runtime.shield(attach, self, generation)
end

---@param child kafmoon.Child
function Client:adopt(child)
  self.children[child] = true
end

---@param child kafmoon.Child
function Client:disown(child)
  self.children[child] = nil
end

---Sends a request of any API, and waits for the response.
---@param api string
---@param body? table
---@param options? kafmoon.RequestOptions
---@return table? response
---@return kafmoon.Error?
function Client:request(api, body, options)
  local checked, how = arguments.request(api, body, options, self.options.retry)
  local core, err = self:core()
  if not core then return nil, err end
  how.owner = self.raw
  return core:request(api, checked, how)
end

---Sends a request without waiting for the response. The callback runs exactly once.
---@param api string
---@param body? table
---@param options? kafmoon.RequestOptions|function
---@param callback? fun(response: table?, err: kafmoon.Error?)
---@return true?
---@return kafmoon.Error? why it was refused, which the callback hears too
function Client:send(api, body, options, callback)
  if type(options) == "function" then
    options, callback = nil, options
  end
  misuse.check("the callback", callback, "function?")
  local checked, how = arguments.request(api, body, options, self.options.retry)
  local core, err = self:core()
  if not core then
    if callback and runtime.start() then runtime.callback(callback, nil, err) end
    return nil, err
  end
  how.owner = self.raw
  return self.raw:send(api, checked, how, callback)
end

---Lets I/O and callbacks run, until a request from `send` ends or the time is over.
---@param timeout? number 0 by default
---@return true?
---@return kafmoon.Error?
function Client:poll(timeout)
  local deadline = runtime.deadline(timeout, 0)
  local _, err = (self.raw and self.raw.ended or runtime.condition()):wait(deadline)
  if err and err.name ~= "WAIT_TIMED_OUT" then return nil, err end
  return true
end

---Brokers, controller, topics, partitions and leaders, from the cache if it has them.
---@param topics? string[] all by default
---@param options? number|{ timeout?: number, refresh?: boolean, fail_fast?: boolean }
---@return kafmoon.MetadataView?
---@return kafmoon.Error?
function Client:metadata(topics, options)
  local core, err = self:core()
  if not core then return nil, err end
  return view.get(core, topics, options)
end

---@param self kafmoon.Client
---@param method string
---@param node? integer
---@return any result
---@return kafmoon.Error?
local function ask_connections(self, method, node)
  local core, err = self:core()
  if not core then return nil, err end
  local result = runtime.shield(core.connections[method], core.connections, node)
  runtime.kick()
  return result
end

---Whether the node can take a request now. If not, it starts connecting.
---@param node integer
---@return boolean?
---@return kafmoon.Error?
function Client:ready(node)
  return ask_connections(self, "prepare", arguments.integer("a node id", node))
end

---Closes the connections to a node. Their requests in flight fail with DISCONNECTED.
---@param node integer
---@return true?
---@return kafmoon.Error?
function Client:disconnect(node)
  local _, err = ask_connections(self, "disconnect", arguments.integer("a node id", node))
  return not err or nil, err
end

---@return table[]?
---@return kafmoon.Error?
function Client:nodes()
  return ask_connections(self, "describe_nodes")
end

---Counters and latency percentiles: in total, by node and by API.
---@return table?
---@return kafmoon.Error?
function Client:stats()
  if self.closed and self.raw then return self.raw.core.stats:report() end
  local core, err = self:core()
  return core and core.stats:report(), err
end

---Calls `fn(info)` at each event of a kind. It may not wait.
---@param event "state"|"request"|"sent"|"response"|"retry"|"throttle"|"log"
---@param fn fun(info: table)
---@return fun() remove
function Client:on(event, fn)
  self.hooks = self.hooks or Hooks.new()
  local remove = Hooks.add(self.hooks, event, fn)
  if self.lease and self.lease.core then self.lease.core:add_hooks(self.hooks) end
  return remove
end

---@param self kafmoon.Client
---@return kafmoon.Child[]
local function children_in_closing_order(self)
  local list = {}
  for child in pairs(self.children) do
    table.insert(list, child.kind == "consumer" and 1 or #list + 1, child)
  end
  return list
end

---@param self kafmoon.Client
---@param deadline number
---@param grace number for raw requests
---@return true?
---@return kafmoon.Error?
local function shut(self, deadline, grace)
  local first_error, raised
  for _, child in ipairs(children_in_closing_order(self)) do
    local returned, result, err = pcall(child.shutdown, child, deadline)
    first_error = first_error or err
    if not returned then
      raised, deadline = raised or result, 0 -- after Ctrl-C or a cancel, the rest close at once
    end
  end
  self.closed = true
  local raw = self.raw
  if raw and raw.core.generation == runtime.start() then
    local returned, result = pcall(raw.settle, raw, math.min(deadline, runtime.now() + grace))
    if not returned then raw:cancel("ended when the client was closed") end
    raised = raised or result
    runtime.shield(give_back, self.lease)
  end
  if raised then error(raised, 0) end
  return not first_error or nil, first_error
end

---Closes its consumers, then its producers, then its connections. Where it cannot wait, that goes
---on in the background.
---@param timeout? number
---@return true?
---@return kafmoon.Error? the first that one of them gave
function Client:close(timeout)
  local deadline = runtime.deadline(timeout, self.options.default_api_timeout_ms / 1000)
  if self.closing then return true end
  self.closing = true
  if not (self.raw and runtime.cannot_wait()) then
    return shut(self, deadline, timeout or RAW_GRACE)
  end
  self.closed = next(self.children) == nil
  runtime.workflow("client close", shut, self, deadline, timeout or RAW_GRACE)
  return true
end

return Client
