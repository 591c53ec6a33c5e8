-- One request on its way through the interceptors to the normal handler.
local faults = require "kafmoon.mock.faults"
local misuse = require "kafmoon.misuse"
local runtime = require "kafmoon.runtime"
local versions = require "kafmoon.mock.versions"
local wire = require "kafmoon.mock.wire"

---@class kafmoon.mock.Context
---@field cluster kafmoon.mock.Cluster
---@field api string
---@field version integer
---@field node integer
---@field connection integer numbered from 1 across the cluster
---@field correlation_id integer
---@field client_id? string
---@field request table
---@field socket kafmoon.mock.Connection
---@field ending? "drop"|"disconnect"
---@field throttle_time_ms? integer
---@field rewrite? fun(reply: string): string
---@field faults_met table<kafmoon.mock.Fault, true>
---@field forced_fault? kafmoon.mock.Fault
---@field private interceptors table[] as they were when the request arrived
---@field private position integer of the interceptor that is running
---@field private response? table the latest that `handle` or `fail` gave
local Context = {}
Context.__index = Context

---@param socket kafmoon.mock.Connection
---@param api string
---@param header table
---@param request table
---@return kafmoon.mock.Context
function Context.new(socket, api, header, request)
  local cluster = socket.broker.cluster
  return setmetatable({
    cluster = cluster,
    api = api,
    version = header.request_api_version,
    node = socket.broker.id,
    connection = socket.id,
    correlation_id = header.correlation_id,
    client_id = type(header.client_id) == "string" and header.client_id or nil,
    request = request,
    socket = socket,
    faults_met = {},
    interceptors = cluster.interceptors,
    position = 0,
  }, Context)
end

---Scripts think in names, whichever of name and id the version carries.
---@private
function Context:name_topics()
  local list = self.api == "Produce" and self.request.topic_data
    or self.api == "Fetch" and self.request.topics
  for _, entry in ipairs(list or {}) do
    local topic = self.cluster.topics.by_id[entry.topic_id]
    if topic then entry[self.api == "Fetch" and "topic" or "name"] = topic.name end
  end
end

---@private
---@return table? interceptor
function Context:next_interceptor()
  for position = self.position + 1, #self.interceptors do
    local interceptor = self.interceptors[position]
    if interceptor.api == self.api or interceptor.api == "*" then
      self.position = position
      return interceptor
    end
  end
end

---Records the request and answers it. Runs in a workflow.
---@return table response
function Context:run()
  self:name_topics()
  self.cluster:remember {
    api = self.api,
    version = self.version,
    node = self.node,
    connection = self.connection,
    correlation_id = self.correlation_id,
    client_id = self.client_id,
    request = self.request,
    time = runtime.now(),
  }
  if not self:next_interceptor() then return self:handle() end
  self.position = 0
  local ok, result = runtime.await_user(math.huge, self.handle, self)
  if not ok then error(result, 0) end
  return result
end

---Runs the later interceptors and the normal handler, and gives their response.
---@return table
function Context:handle()
  local position = self.position
  local interceptor = self:next_interceptor()
  local response
  if interceptor then
    self.response = nil
    response = interceptor.fn(self.request, self)
    misuse.check("what an interceptor returns", response, "table?")
    response = response or self.response or self.ending and {} or self:handle()
  else
    local handler = versions.handler(self.api)
    if not handler then self:disconnect() end
    response = handler and handler(self, self.request) or {}
  end
  self.position, self.response = position, response
  return response
end

---Gives a response that has the error for every part of the request, and carries nothing out.
---@param error string|integer
---@return table
function Context:fail(error)
  local handler, code = versions.handler(self.api), faults.code(error)
  self.forced_fault = { api = self.api, code = code, times = 1 }
  self.response = handler and handler(self, self.request) or { error_code = code }
  self.forced_fault = nil
  return self.response
end

---Waits, even if the client hangs up meanwhile. Closing the cluster ends the wait.
---@param seconds number
function Context:delay(seconds)
  misuse.check("the delay", seconds, "number")
  local deadline = runtime.now() + seconds
  repeat
  until self.cluster.closed or not self.cluster.changed:wait(deadline)
end

---Sends no reply, to this request or to later ones on the connection.
function Context:drop()
  self.ending = "drop"
end

---Closes the connection in place of a reply.
function Context:disconnect()
  self.ending = "disconnect"
end

---@param milliseconds integer the reply's throttle_time_ms
function Context:throttle(milliseconds)
  misuse.check("the throttle time", milliseconds, "number")
  self.throttle_time_ms = milliseconds
end

---@param reply string
---@return string
local function lose_last_byte(reply)
  return wire.bytes(#reply - 5, 4) .. reply:sub(5, -2)
end

---Changes the reply's bytes, which begin with their length. By default the body is cut short.
---@param change? string|fun(reply: string): string a function may not wait
function Context:corrupt(change)
  if type(change) == "string" then
    self.rewrite = function()
      return change
    end
  else
    misuse.check("the change", change, "function?")
    self.rewrite = change or lose_last_byte
  end
end

return Context
