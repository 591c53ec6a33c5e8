-- Checks a user's raw request, and works out how it travels.
local misuse = require "kafmoon.misuse"
local protocol = require "kafmoon.protocol"
local runtime = require "kafmoon.runtime"
local text = require "kafmoon.text"
local traits = require "kafmoon.client.traits"
local version = require "kafmoon.version"

---@class kafmoon.RequestOptions
---@field node? integer
---@field leader? { [1]: string, [2]: integer }|{ topic: string, partition: integer }
---@field coordinator? { group?: string, transaction?: string }
---@field controller? boolean
---@field timeout? number
---@field retry? kafmoon.Policy|false
---@field check? boolean
---@field version? integer
---@field max_version? integer
---@field idempotent? boolean
---@field fail_fast? boolean

local arguments = {}

local OPTIONS = {
  node = "number",
  leader = "table",
  coordinator = "table",
  controller = "boolean",
  timeout = "number",
  retry = "any",
  check = "boolean",
  version = "number",
  max_version = "number",
  idempotent = "boolean",
  fail_fast = "boolean",
}
local COORDINATED = { group = "string", transaction = "string" }
local LONGEST_NAME = 32767
local NONE = {}

---@param what string
---@param value any
---@return integer
function arguments.integer(what, value)
  if type(value) ~= "number" or value % 1 ~= 0 or math.abs(value) >= 2 ^ 31 then
    misuse.raise("%s must be an integer, not %s", what, text.quote(value))
  end
  return value
end

---@param what string
---@param value any
---@return string
function arguments.name(what, value)
  misuse.check(what, value, "string")
  if #value > LONGEST_NAME then misuse.raise("%s is longer than %d bytes", what, LONGEST_NAME) end
  return value
end

---@param how kafmoon.How
---@param given kafmoon.RequestOptions
local function set_destination(how, given)
  local node, leader, coordinator = given.node, given.leader, given.coordinator
  local count = (node and 1 or 0) + (leader and 1 or 0) + (coordinator and 1 or 0)
  if count + (given.controller and 1 or 0) > 1 then
    misuse.raise("a request takes only one of node, leader, coordinator and controller")
  end
  how.node, how.controller = node and arguments.integer('option "node"', node), given.controller
  how.leader = leader
    and {
      arguments.name('the topic in option "leader"', leader[1] or leader.topic),
      arguments.integer('the partition in option "leader"', leader[2] or leader.partition),
    }
  if not coordinator then return end
  misuse.check_fields("kind of coordinator", coordinator, COORDINATED)
  local kind, name = next(coordinator)
  if not kind or next(coordinator, kind) then
    misuse.raise('option "coordinator" takes either a group or a transaction')
  end
  how.coordinator = { [kind] = arguments.name("the coordinator's " .. kind, name) }
end

---@param api kafmoon.Api
---@param body table
---@param given kafmoon.RequestOptions
---@return integer low
---@return integer high
local function versions(api, body, given)
  local low, high = api:version_range(body)
  local limit = given.version or given.max_version
  if not limit then return low, high end
  arguments.integer("a version", limit)
  -- Fields that the protocol marks as ignorable may be dropped for a version that was asked for.
  local lowest, highest = api:version_range(body, true)
  if limit < lowest or (given.version and limit > highest) then
    misuse.raise("this %s request fits v%d to v%d, not v%d", api.name, lowest, highest, limit)
  end
  if given.version then return limit, limit end
  return limit < low and lowest or low, math.min(limit, high)
end

---@param name string
---@param body? table
---@param given? kafmoon.RequestOptions
---@param default_policy? kafmoon.Policy
---@return table body
---@return kafmoon.How
function arguments.request(name, body, given, default_policy)
  local api = type(name) == "string" and protocol.api(name)
  if not api then misuse.unknown("API", name, protocol.names) end
  ---@cast api kafmoon.Api
  misuse.check("a request", body, "table?")
  misuse.check("request options", given, "table?")
  body, given = body or NONE, given or NONE
  misuse.check_fields("request option", given, OPTIONS)
  if given.retry then misuse.check('request option "retry"', given.retry, "function") end

  local low, high = versions(api, body, given)
  local how = {
    min_version = low,
    max_version = high,
    deadline = given.timeout and runtime.deadline(given.timeout),
    retry = given.retry == nil and default_policy or given.retry or nil,
    check = given.check,
    idempotent = given.idempotent,
    fail_fast = given.fail_fast,
    lane = traits[api].blocks and name or nil,
  }
  if given ~= NONE then set_destination(how, given) end
  -- Brokers refuse it without these, whose defaults are empty.
  if name == "ApiVersions" and next(body) == nil then
    body = { client_software_name = "kafmoon", client_software_version = version }
  end
  return body, how
end

return arguments
