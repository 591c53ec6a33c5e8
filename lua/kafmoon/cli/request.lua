-- `kafmoon request`: any API, with its fields as JSON.
local failure = require "kafmoon.console.failure"
local ffi = require "ffi"
local json = require "kafmoon.display.json"
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"
local output = require "kafmoon.cli.output"
local protocol = require "kafmoon.protocol"
local text = require "kafmoon.text"

ffi.cdef 'int64_t kafmoon_strtoll(const char *text, char **rest, int base) asm("strtoll");'

local BINARY = { bytes = true, records = true }

---Replaces each value of a message that is not a struct with what `convert` makes of it.
---@param message table
---@param fields kafmoon.Field[]
---@param convert fun(value: any, field: kafmoon.Field): any
local function convert_message(message, fields, convert)
  local function visit(value, field)
    if not (field.fields and type(value) == "table") then return convert(value, field) end
    convert_message(value, field.fields, convert)
    return value
  end
  for _, field in ipairs(fields) do
    local value = message[field.name]
    if field.array and type(value) == "table" then
      for i, item in ipairs(value) do
        value[i] = visit(item, field)
      end
    elseif value ~= nil then
      message[field.name] = visit(value, field)
    end
  end
end

---@param value any
---@param field kafmoon.Field
---@return any
local function from_json(value, field)
  if type(value) == "userdata" then return null end
  if BINARY[field.type] then
    return json.unbase64(value) or failure.misuse("%s must be base64", field.name)
  end
  if field.type ~= "int64" then return value end
  if type(value) == "number" and math.abs(value) >= 2 ^ 53 then
    failure.misuse("%s is too large to be read exactly; put its digits in quotes", field.name)
  end
  local exact = type(value) == "string" and ffi.C.kafmoon_strtoll(value, nil, 10)
  return exact and json.number(exact) == value and exact or value
end

---@param value any
---@param field kafmoon.Field
---@return any
local function to_json(value, field)
  return BINARY[field.type] and json.base64(value) or value
end

---@param api kafmoon.Api
---@param source? string
---@return table
local function read_body(api, source)
  if not source then return {} end
  local body, problem =
    require("kafmoon.cli.json_input").object(source == "-" and io.read "*a" or source)
  if not body then failure.misuse("the request is %s", problem) end
  ---@cast body -nil
  convert_message(body, api.request, from_json)
  return body
end

---@param given? string
---@return table?
local function read_leader(given)
  if not given then return nil end
  local topic, partition = given:match "^(.+)[/:](%d+)$"
  if not topic then failure.misuse "--leader takes TOPIC/PARTITION" end
  return { topic, tonumber(partition) }
end

---@param session kafmoon.console.Session
---@param arguments table
return function(session, arguments)
  local name = arguments.api
  local api = protocol.api(name)
  if not api then
    failure.misuse("unknown API %s%s", text.quote(name), misuse.suggest(name, protocol.names))
  end
  ---@cast api -nil
  local body = read_body(api, arguments.body)
  local how = {
    node = arguments.node,
    controller = arguments.controller,
    coordinator = arguments.coordinator and { group = arguments.coordinator },
    leader = read_leader(arguments.leader),
    version = arguments.api_version,
    timeout = arguments.timeout,
    check = true,
    fail_fast = true,
  }
  failure.as_typed(api.version_range, api, body)
  local client = session:client()
  failure.check(session:metadata {})
  local response, err = session.quietly(failure.as_typed, client.request, client, name, body, how)
  response = response or err.response
  if response and arguments.json then convert_message(response, api.response, to_json) end
  if response then output.show(response, arguments.json) end
  failure.check(nil, err)
end
