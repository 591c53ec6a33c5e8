-- Tab: variables, methods, API names, request fields, options, and the cluster's topics and groups.
local calls = require "kafmoon.repl.help.calls"
local context_of = require "kafmoon.repl.context"
local errors = require "kafmoon.errors"
local members = require "kafmoon.repl.members"
local options = require "kafmoon.options"
local protocol = require "kafmoon.protocol"
local terminal = require "kafmoon.display.terminal"

local completion = {}

local LOOKUP_SECONDS, MOST_SHOWN = 2, 200
local KEYWORDS = [[and break do else elseif end false for function if in local nil not or repeat
  return then true until while]]
local GROUP_FIELDS = { group = true, group_id = true, groups = true, groups_names = true }

---What follows each name once it is complete.
---@alias kafmoon.Candidates table<string, string>

---@param names table a list of names, or a table keyed by them
---@param suffix string
---@param into? kafmoon.Candidates
---@return kafmoon.Candidates
local function offer(names, suffix, into)
  into = into or {}
  for key, value in pairs(names) do
    local name = type(key) == "string" and key or value
    if type(name) == "string" then into[name] = suffix end
  end
  return into
end

---@param text string
---@return string[]
local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1] = word
  end
  return list
end

---The innermost call, its entry in the help, and the tables that are open inside it.
---@param brackets kafmoon.Bracket[]
---@return kafmoon.Bracket? call
---@return kafmoon.CallHelp? entry
---@return kafmoon.Bracket[] tables
local function enclosing_call(brackets)
  local tables = {}
  for i = #brackets, 1, -1 do
    local bracket = brackets[i]
    if bracket.mark ~= "{" then
      local callee = bracket.callee or ""
      local owner, method = callee:match "^(.*):([%w_]+)$"
      local kind = owner and members.kind(members.resolve(owner))
      return bracket, calls.by_name[kind and kind .. ":" .. method or callee], tables
    end
    table.insert(tables, 1, bracket)
  end
  return nil, nil, tables
end

---@param api_name string?
---@param tables kafmoon.Bracket[]
---@return string[]
local function request_fields(api_name, tables)
  local api = protocol.api(api_name or "")
  local fields, names = api and api.request or {}, {}
  for i = 1, #tables - 1 do
    for _, field in ipairs(tables[i].field and fields or {}) do
      if field.name == tables[i].field then fields = field.fields or {} end
    end
  end
  for i, field in ipairs(fields) do
    names[i] = field.name
  end
  return names
end

---@param call kafmoon.Bracket
---@param entry kafmoon.CallHelp
---@param tables kafmoon.Bracket[]
---@return string[]?
local function field_names(call, entry, tables)
  local parameter = entry.parameters[call.position]
  if parameter == "body" then return request_fields(call.strings[1], tables) end
  if parameter == "options" then return #tables == 1 and calls.option_names(entry) or nil end
  return calls.FIELDS[parameter] and words(calls.FIELDS[parameter])
end

---@param session kafmoon.console.Session
---@param method string
---@param field string
---@return string[]
local function ask_cluster(session, method, field)
  local admin, names = session:admin(), {}
  local how = { timeout = LOOKUP_SECONDS, internal = method == "list_topics" or nil }
  for i, item in ipairs(admin[method](admin, how) or {}) do
    names[i] = item[field]
  end
  return names
end

---@param context kafmoon.Context
---@param session kafmoon.console.Session
---@return table names
local function string_values(context, session)
  local call, entry, tables = enclosing_call(context.brackets)
  local meaning = call and entry and entry.parameters[call.position]
  for _, bracket in ipairs(tables) do
    meaning = bracket.field or meaning
  end
  local option = options.by_name[meaning]
  if meaning == "api" then return protocol.names end
  if meaning == "error" then return errors.kinds end
  if meaning == "subject" then return require("kafmoon.repl.help").subjects() end
  if meaning == "event" then return require("kafmoon.client.hooks").EVENTS end
  if GROUP_FIELDS[meaning] then return ask_cluster(session, "list_groups", "group_id") end
  if option then return option.values or {} end
  if meaning == "key" or meaning == "value" or meaning == "password" then return {} end
  return ask_cluster(session, "list_topics", "name")
end

---@param value any
---@return string
local function suffix_for(value)
  if type(value) == "function" then return "(" end
  local kind = members.kind(value)
  return kind and kind ~= "record" and ":" or ""
end

---@param context kafmoon.Context
---@param session kafmoon.console.Session
---@return kafmoon.Candidates
local function candidates(context, session)
  if context.quote then return offer(string_values(context, session), context.quote) end
  local call, entry, tables = enclosing_call(context.brackets)
  local fields = context.starts_item
    and tables[1]
    and entry
    and call
    and field_names(call, entry, tables)
  if fields then return offer(fields, " = ") end
  local path, mark = context.chain:match "^(.*)([.:])$"
  local found = mark and {} or offer(context.word ~= "" and words(KEYWORDS) or {}, "")
  local asking = entry and entry.name == "help"
  for name, value in
    pairs(members.list(mark and members.resolve(path) or not mark and _G, mark == ":"))
  do
    -- With nothing typed, Lua's own globals would bury ours.
    local ours = members.kind(value) or calls.by_name[name] or calls.ABOUT[name]
    if mark or ours or context.word ~= "" then found[name] = asking and "" or suffix_for(value) end
  end
  return found
end

---@param source string the text before the cursor
---@param session kafmoon.console.Session
---@return string[] matches sorted
---@return string word
---@return string replacement for the word
function completion.complete(source, session)
  local context = context_of(source)
  local word, found, matches = context.word, candidates(context, session), {}
  for _, fold in ipairs { tostring, string.lower } do
    for name in pairs(matches[1] and {} or found) do
      local harmless = not (context.quote and name:find "[%c\\\"'\194]")
      if harmless and fold(name:sub(1, #word)) == fold(word) then table.insert(matches, name) end
    end
  end
  table.sort(matches)
  if #matches == 1 then return matches, word, matches[1] .. found[matches[1]] end
  local first, last, shared = matches[1] or "", matches[#matches] or "", 0
  while shared < #first and first:byte(shared + 1) == last:byte(shared + 1) do
    shared = shared + 1
  end
  local common = first:sub(1, shared):gsub("[\128-\255]+$", "") -- never half a character
  return matches, word, #common >= #word and common or word
end

---@param printer kafmoon.Printer
---@param names string[]
local function list(printer, names)
  local shown, widest = math.min(#names, MOST_SHOWN), 0
  for i = 1, shown do
    widest = math.max(widest, terminal.width(names[i]) + 2)
  end
  local rows = math.ceil(shown / math.max(1, math.floor(printer.width() / widest)))
  for row = 1, rows do
    local line = ""
    for i = row, shown, rows do
      line = line .. names[i] .. (" "):rep(widest - terminal.width(names[i]))
    end
    printer:line((line:gsub(" +$", "")))
  end
  if shown < #names then printer:line(("... and %d more"):format(#names - shown)) end
end

---Finishes the word as far as is certain, or else shows the choices.
---@param editor kafmoon.Editor
---@param printer kafmoon.Printer
---@param session kafmoon.console.Session
---@param source string the entry up to the cursor
function completion.apply(editor, printer, session, source)
  -- Pasted code may be indented with tabs.
  if source:find "\n[ \t]*$" then return editor:replace(0, "  ") end
  local matches, word, replacement = completion.complete(source, session)
  if replacement ~= word then
    editor:replace(#word:gsub("[\128-\191]", ""), replacement)
  elseif #matches > 1 then
    list(printer, matches)
  end
end

return completion
