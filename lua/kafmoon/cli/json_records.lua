-- A record as one line of JSON, and back.
local json = require "kafmoon.display.json"
local misuse = require "kafmoon.misuse"
local null = require "kafmoon.null"
local text = require "kafmoon.text"

local json_records = {}

local put_bytes = json.put_bytes

---@param out string.buffer
---@param record kafmoon.Record
function json_records.put(out, record)
  -- A topic's name has nothing to escape.
  out:putf(
    '{"topic":"%s","partition":%d,"offset":%d,"timestamp_ms":%d,',
    record.topic,
    record.partition,
    record.offset,
    record.timestamp_ms
  )
  put_bytes(out, "key", record:key_view())
  out:put ","
  put_bytes(out, "value", record:value_view())
  out:put ',"headers":['
  local headers = record.headers
  for i = 1, #headers do
    local key, value = headers[i].key, headers[i].value
    out:put(i > 1 and ",{" or "{")
    put_bytes(out, "key", key, #key)
    out:put ","
    put_bytes(out, "value", value ~= null and value or nil --[[@as string?]], #value)
    out:put "}"
  end
  out:put "]}\n"
end

local HEADER_FIELDS = { key = true, key_base64 = true, value = true, value_base64 = true }
local RECORD_FIELDS = { headers = true, partition = true, timestamp_ms = true }
for name in pairs(HEADER_FIELDS) do
  RECORD_FIELDS[name] = true
end
RECORD_FIELDS.topic, RECORD_FIELDS.offset = true, true -- where it came from; ignored

local ENCODED = { key = "key_base64", value = "value_base64" }

local json_input -- loaded with the first line, as consuming needs no cjson

---@param format string
---@param ... any
local function reject(format, ...)
  error({ problem = format:format(...) }, 0)
end

---@param object table
---@param known table<string, boolean>
local function check_names(object, known)
  for name in pairs(object) do
    if not known[name] then
      reject("unknown field %s%s", text.quote(name), misuse.suggest(name, known))
    end
  end
end

---@param object table
---@param name "key"|"value"
---@param source? string the object's text, if values other than strings are allowed
---@return string?
local function bytes_of(object, name, source)
  local value, encoded = object[name], object[ENCODED[name]]
  if encoded ~= nil then
    if value ~= nil then reject('both "%s" and "%s" are given', name, ENCODED[name]) end
    return json.unbase64(encoded) or reject('"%s" is not base64', ENCODED[name])
  end
  if type(value) == "string" then return value end
  if value == nil or value == json_input.null then return nil end
  if not source then reject("a header's %s must be a string", name) end
  return json_input.member_text(source, name)
end

---@param given any
---@param source string
---@return kafmoon.Header[]?
local function headers_of(given, source)
  if given == nil or given == json_input.null then return nil end
  local shapes = '"headers" must be an object of strings, or a list of {"key":...,"value":...}'
  if type(given) ~= "table" then reject(shapes) end
  if next(given) == nil then return nil end
  local headers = {}
  for i, header in ipairs(given) do
    if type(header) ~= "table" then reject(shapes) end
    check_names(header, HEADER_FIELDS)
    local key = bytes_of(header, "key") or reject "a header has no key"
    headers[i] = { key = key, value = bytes_of(header, "value") or null }
  end
  if headers[1] then return headers end
  local written, places = json_input.member_text(source, "headers"), {}
  for key, value in pairs(given) do
    headers[#headers + 1] = { key = key, value = bytes_of({ value = value }, "value") or null }
    places[key] = written:find('"' .. key .. '"', 1, true) or math.huge
  end
  table.sort(headers, function(a, b)
    if places[a.key] == places[b.key] then return a.key < b.key end
    return places[a.key] < places[b.key]
  end)
  return headers
end

---@param object table
---@param name string
---@param limit number
---@return number?
local function whole_number(object, name, limit)
  local value = object[name]
  if value == nil or value == -1 or value == json_input.null then return nil end
  if type(value) ~= "number" or value % 1 ~= 0 or value < 0 or value >= limit then
    reject('"%s" must be a whole number from 0 to %d', name, limit - 1)
  end
  return value
end

---@param object table
---@param source string
---@return kafmoon.PlainRecord
local function record_of(object, source)
  check_names(object, RECORD_FIELDS)
  if object.value == nil and object.value_base64 == nil then
    reject 'there is no "value"; a tombstone needs "value":null'
  end
  return {
    key = bytes_of(object, "key", source),
    value = bytes_of(object, "value", source),
    headers = headers_of(object.headers, source),
    partition = whole_number(object, "partition", 2 ^ 31),
    timestamp_ms = whole_number(object, "timestamp_ms", 2 ^ 53),
  }
end

---@param line string
---@return kafmoon.PlainRecord?
---@return string? problem
function json_records.parse(line)
  json_input = json_input or require "kafmoon.cli.json_input"
  local object, problem = json_input.object(line)
  if not object then return nil, problem end
  ---@type boolean, any
  local ok, result = pcall(record_of, object, line)
  if ok then return result end
  if type(result) ~= "table" then error(result, 0) end
  return nil, result.problem
end

return json_records
