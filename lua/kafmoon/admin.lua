-- `client:admin()`. docs/admin.md describes each call; the modules in admin/ define them.
local Operation = require "kafmoon.admin.operation"
local arguments = require "kafmoon.admin.arguments"

local admin = {}

---@class kafmoon.Admin
---@field client table
---@field defaults { timeout: number?, retry: function? }
---@field [string] function the calls of admin/
local Admin = {}
Admin.__index = Admin

function Admin.__tostring()
  return "kafmoon admin"
end

---One admin call. `prepare` checks the arguments and returns the work, so that misuse raises
---whatever the state of the cluster.
---@class kafmoon.admin.Call
---@field arguments integer how many come before the options
---@field options? table<string, kafmoon.admin.Kind>
---@field prepare fun(options: table, first: any, second: any): kafmoon.admin.Work

---@alias kafmoon.admin.Work fun(operation: kafmoon.admin.Operation): table?, kafmoon.Error?

local COMMON_OPTIONS = { timeout = "seconds", retry = "policy" }

---@param name string
---@param call kafmoon.admin.Call
---@return function
local function method(name, call)
  local kinds = arguments.merge(COMMON_OPTIONS, call.options or {})
  return function(self, ...)
    arguments.check_receiver(name, getmetatable(self) == Admin)
    local given = arguments.options(name, (select(call.arguments + 1, ...)), kinds)
    local options = arguments.merge(self.defaults, given)
    local work = call.prepare(options, ...)
    local operation, err = Operation.new(self.client, options)
    if not operation then return nil, err end
    return work(operation)
  end
end

for _, area in ipairs {
  "cluster",
  "topics",
  "configs",
  "offsets",
  "groups",
  "group_offsets",
  "acls",
  "users",
  "replicas",
} do
  for name, call in pairs(require("kafmoon.admin." .. area).calls) do
    Admin[name] = method(name, call)
  end
end

---@param client table
---@param options? { timeout: number?, retry: function? }
---@return kafmoon.Admin
function admin.new(client, options)
  local defaults = arguments.merge(arguments.options("admin", options, COMMON_OPTIONS), {})
  return setmetatable({ client = client, defaults = defaults }, Admin)
end

return admin
