-- Every Kafka API: its versions, its fields, and a codec for its request and response bodies.
local buffer = require "string.buffer"
local schema = require "kafmoon.protocol.schema"
local uuid = require "kafmoon.protocol.uuid"

local protocol = {}

protocol.ZERO_UUID = uuid.ZERO

---@class kafmoon.Api
---@field name string
---@field key integer
---@field min_version integer
---@field max_version integer the highest stable one
---@field max_unstable_version integer
---@field flexible_from number math.huge if never
---@field request kafmoon.Field[]
---@field response kafmoon.Field[]
---@field package request_encoders table<integer, kafmoon.Encoder>
---@field package response_encoders table<integer, kafmoon.Encoder>
---@field package request_decoders table<integer, kafmoon.Decoder>
---@field package response_decoders table<integer, kafmoon.Decoder>
---@field package exact_response_decoders table<integer, kafmoon.Decoder>
local Api = {}

---Appends to `out`, and checks nothing. Fields that the version lacks are left out.
---@param version integer
---@param body table
---@param out string.buffer
---@param splices? table receives the offset and chain of each `records` given as a chain
function Api:encode_request(version, body, out, splices)
  self.request_encoders[version](body, out, splices)
end

---@param version integer
---@param body table
---@param out string.buffer
function Api:encode_response(version, body, out)
  self.response_encoders[version](body, out)
end

---@param version integer
---@param pointer ffi.cdata*|string
---@param length integer
---@return table? body
---@return string? problem
function Api:decode_request(version, pointer, length)
  return self.request_decoders[version](pointer, length)
end

---@param version integer
---@param pointer ffi.cdata*|string
---@param length integer
---@param views? boolean give `records` as { pointer, length }, without a copy
---@param keep_nulls? boolean give kafka.null where nil would encode back as something else
---@return table? body
---@return string? problem
function Api:decode_response(version, pointer, length, views, keep_nulls)
  local decoders = keep_nulls and self.exact_response_decoders or self.response_decoders
  return decoders[version](pointer, length, views)
end

---Checks a user's request, and gives the versions that carry every field in it.
---@param body table
---@param lenient? boolean ignorable fields may be dropped, and unstable versions count
---@return integer low
---@return integer high
function Api:version_range(body, lenient)
  return require("kafmoon.protocol.check").version_range(self, body, lenient)
end

---A table that makes each value the first time that it is asked for.
---@param make fun(key: any): any
---@return table
local function on_demand(make)
  return setmetatable({}, {
    __index = function(made, key)
      local value = make(key)
      if value ~= nil then made[key] = value end
      return value
    end,
  })
end

---@param compiler "encoder"|"decoder"
---@param owner table an API or a struct
---@param part string the key of the owner's fields
---@param options? kafmoon.DecoderOptions
---@return table<integer, function>
local function codecs(compiler, owner, part, options)
  return on_demand(function(version)
    return require("kafmoon.protocol." .. compiler).compile({
      name = ("%s %s v%d"):format(owner.name, part, version),
      fields = owner[part],
      version = version,
      flexible = version >= owner.flexible_from,
    }, options or {})
  end)
end

local api_metatable = {}

-- The fields are read only when needed, so listing every API's versions stays cheap.
function api_metatable.__index(api, key)
  if key ~= "request" and key ~= "response" then return nil end
  api[key] = schema.fields(require("kafmoon.protocol.generated.messages." .. api.name)[key])
  return api[key]
end

function api_metatable.__tostring(api)
  return ("%s (key %d, v%d to v%d)"):format(api.name, api.key, api.min_version, api.max_version)
end

---The sorted names of all APIs.
---@type string[]
protocol.names = {}

local rows = {}
for i, row in ipairs(require "kafmoon.protocol.generated.apis") do
  protocol.names[i], rows[row[1]], rows[row[2]] = row[1], row, row
end
table.sort(protocol.names)

---@type table<table, kafmoon.Api>
local apis = on_demand(function(row)
  local api = {
    name = row[1],
    key = row[2],
    min_version = row[3],
    max_version = row[4],
    max_unstable_version = row[5],
    flexible_from = schema.versions(row[6]),
  }
  api.request_encoders = codecs("encoder", api, "request")
  api.response_encoders = codecs("encoder", api, "response")
  api.request_decoders = codecs("decoder", api, "request", { keep_nulls = true })
  api.response_decoders = codecs("decoder", api, "response")
  api.exact_response_decoders = codecs("decoder", api, "response", { keep_nulls = true })
  for name, method in pairs(Api) do
    api[name] = method
  end
  return setmetatable(api, api_metatable)
end)

---@param name_or_key string|integer
---@return kafmoon.Api?
function protocol.api(name_or_key)
  local row = rows[name_or_key]
  return row and apis[row]
end

---A message that is neither request nor response: a header, or a group member's metadata.
---@class kafmoon.Struct
---@field name string
---@field min_version integer
---@field max_version integer
---@field flexible_from number
---@field fields kafmoon.Field[]
---@field package encoders table<integer, kafmoon.Encoder>
---@field package decoders table<integer, kafmoon.Decoder>
local Struct = {}
Struct.__index = Struct

---@param version integer
---@param body table
---@return string
function Struct:encode(version, body)
  local out = buffer.new()
  self.encoders[version](body, out)
  return out:tostring()
end

---Bytes may follow the struct. A version newer than any known is read as the newest known.
---@param version integer
---@param bytes string
---@return table? body
---@return string|integer problem_or_size what is wrong, or how many bytes the struct took
function Struct:decode(version, bytes)
  if version < 0 then return nil, ("%s has no version %d"):format(self.name, version) end
  return self.decoders[math.min(version, self.max_version)](bytes, #bytes)
end

local structs = on_demand(function(name)
  local row = require("kafmoon.protocol.generated.structs")[name]
  if not row then return nil end
  local struct = { name = name, fields = schema.fields(row.fields) }
  struct.min_version, struct.max_version = schema.versions(row.versions)
  struct.flexible_from = schema.versions(row.flexible)
  struct.encoders = codecs("encoder", struct, "fields")
  struct.decoders = codecs("decoder", struct, "fields", { keep_nulls = true, prefix = true })
  return setmetatable(struct, Struct)
end)

---@param name string
---@return kafmoon.Struct
function protocol.struct(name)
  return (assert(structs[name], name))
end

return protocol
