-- `help(x)`: a function, an object, an option, an error or an API.
local apis = require "kafmoon.repl.help.apis"
local calls = require "kafmoon.repl.help.calls"
local cells = require "kafmoon.display.cells"
local errors = require "kafmoon.errors"
local members = require "kafmoon.repl.members"
local misuse = require "kafmoon.misuse"
local options = require "kafmoon.options"
local protocol = require "kafmoon.protocol"
local text = require "kafmoon.text"

local help = {}

local WIDEST = 100

---@class kafmoon.HelpPage
---@field lines string[]
---@field width number
---@field paint kafmoon.Paint
local Page = {}
Page.__index = Page

---@param line? string
---@param colour? string
function Page:add(line, colour)
  self.lines[#self.lines + 1] = self.paint(colour, line or "")
end

---Wraps a paragraph, which hangs from a label if there is one.
---@param paragraph string
---@param label? string
---@param indent? integer
function Page:wrap(paragraph, label, indent)
  indent = indent or 2
  local line, used = (" "):rep(indent), indent
  if label and #label + 4 > indent then self:add("  " .. label, "cyan") end
  if label and #label + 4 <= indent then
    line = "  " .. self.paint("cyan", label) .. (" "):rep(indent - #label - 2)
  end
  for word in paragraph:gsub("`", ""):gmatch "%S+" do
    if used > indent and used + 1 + #word >= self.width then
      self:add(line)
      line, used = (" "):rep(indent), indent
    end
    local piece = used > indent and " " .. word or word
    line, used = line .. piece, used + #piece
  end
  self:add(line)
end

function Page:overview()
  self:add("This is a Lua prompt, with kafka, client, admin and producer ready.", "bold")
  for _, entry in ipairs(calls.of.prompt) do
    if entry.name ~= "quit" then self:wrap(entry.summary, entry.signature, 26) end
  end
  self:add()
  self:add("More to ask", "bold")
  self:wrap('Its methods. Also client, admin, kafka, "consumer".', "help(producer)", 26)
  self:wrap("One of them, with an example.", "help(producer.send)", 26)
  self:wrap('An API\'s fields and versions; "apis" lists them.', 'help("Fetch")', 26)
  self:wrap('An option; "options" lists them.', 'help("linger_ms")', 26)
  self:wrap('An error, by code or name; "errors" lists them.', "help(6)", 26)
  self:add()
  self:add("Tab completes, Ctrl-R searches, Ctrl-C cancels. _ is the last result.", "dim")
end

---@param entry kafmoon.CallHelp
function Page:call(entry)
  self:add(entry.signature, "bold")
  self:wrap(entry.summary .. " " .. (entry.details or ""))
  local names = calls.option_names(entry)
  if names[1] then self:wrap(table.concat(names, ", "), "Options", 11) end
  if entry.example then self:add("  " .. self.paint("cyan", "Example") .. "  " .. entry.example) end
end

---@param kind string
function Page:object(kind)
  self:add(calls.ABOUT[kind], "bold")
  for _, entry in ipairs(calls.of[kind]) do
    self:wrap(entry.summary, (entry.signature:gsub("^%a+[.:]", ""):gsub(",? ?%b[]", "")), 32)
  end
end

---@param option kafmoon.Option
function Page:option(option)
  self:add(("%s, an option of the %s"):format(option.name, option.scope), "bold")
  self:wrap(option.description)
  local range = option.values and table.concat(option.values, ", ") or option.type:gsub("|", " or ")
  if option.min or option.max then
    range = ("%s from %.14g to %.14g"):format(range, option.min or 0, option.max or 2 ^ 31 - 1)
  end
  self:wrap(range, "Takes", 11)
  if option.default ~= nil then self:wrap(cells.scalar(option.default), "Default", 11) end
end

---@param kind kafmoon.ErrorKind
---@return string
local function error_note(kind)
  return kind.description or require("kafmoon.error_notes")[kind.name] or ""
end

---@param kind kafmoon.ErrorKind
function Page:error(kind)
  local whose = kind.description and "kafmoon's own error" or "Kafka's error"
  self:add(("%s, %s %d"):format(kind.name, whose, kind.code), "bold")
  self:wrap(error_note(kind))
  if kind.code == 0 then return end
  self:wrap(kind.retriable and "Retriable: trying again may succeed." or "Not retriable.")
end

---@param field kafmoon.Field
---@return string
local function field_facts(field)
  local low, high = field.min_version, field.max_version
  local facts = high == math.huge and "v" .. low .. "+" or ("v%s-%s"):format(low, high)
  facts = ("%-9s %-7s"):format(
    (field.array and "[]" or "") .. field.type,
    low == high and "v" .. low or facts
  )
  if field.nullable_from < math.huge then facts = facts .. " nullable" end
  local default = field.default
  local plain = not default or default == 0 or default == "" or default == protocol.ZERO_UUID
  return (plain and facts or facts .. " = " .. cells.scalar(default)):match "^.*%S"
end

---@param fields kafmoon.Field[]
---@param indent string
function Page:fields(fields, indent)
  for _, field in ipairs(fields) do
    self:add(("%-41s %s"):format(indent .. field.name, self.paint("dim", field_facts(field))))
    self:fields(field.fields or {}, indent .. "  ")
  end
end

---@param api kafmoon.Api
function Page:api(api)
  self:add(tostring(api), "bold")
  self:wrap(apis[api.name] or "Brokers and controllers use it among themselves.")
  local client = rawget(_G, "client")
  for _, node in ipairs(members.kind(client) == "client" and client:nodes() or {}) do
    local theirs = node.api_versions and node.api_versions[api.name]
    if node.api_versions then
      local range = theirs and ("v%d to v%d"):format(theirs.min, theirs.max)
      self:wrap(
        range and "This cluster speaks " .. range .. "." or "This cluster does not offer it."
      )
      break
    end
  end
  self:add("Request", "bold")
  self:fields(api.request, "  ")
  self:add("Response", "bold")
  self:fields(api.response, "  ")
end

---@type table<string, fun(page: kafmoon.HelpPage)>
local LISTS = {}

function LISTS.apis(page)
  for _, name in ipairs(protocol.names) do
    if apis[name] then page:wrap(apis[name], name, 32) end
  end
end

function LISTS.options(page)
  for _, scope in ipairs(options.SCOPES) do
    local names = {}
    for i, option in ipairs(require("kafmoon.options." .. scope)) do
      names[i] = option.name
    end
    page:add(scope, "bold")
    page:wrap(table.concat(names, ", "))
  end
end

function LISTS.errors(page)
  for _, code in ipairs(cells.keys(errors.kinds)) do
    if type(code) == "number" then page:add(("%5d  %s"):format(code, errors.kinds[code].name)) end
  end
end

---Every name that help knows.
---@return table<string, true>
function help.subjects()
  local names = {}
  for _, source in ipairs { LISTS, calls.by_name, calls.ABOUT, options.by_name, errors.kinds } do
    for name in pairs(source) do
      if type(name) == "string" then names[name] = true end
    end
  end
  for _, name in ipairs(protocol.names) do
    names[name] = true
  end
  return names
end

---@param name string
---@return boolean found
function Page:exact(name)
  local option = options.by_name[name:gsub("%.", "_")]
  local entry = calls.by_name[name] or calls.by_name[name:gsub("%.", ":")]
  local api = protocol.api(name)
  if LISTS[name] then LISTS[name](self) end
  if calls.ABOUT[name] then self:object(name) end
  if entry then self:call(entry) end
  if option then self:option(option) end
  if api then self:api(api) end
  if errors.kinds[name] then self:error(errors.kinds[name]) end
  return self.lines[1] ~= nil
end

---@param name string
function Page:search(name)
  if self:exact(name) then return end
  local subjects, wanted, similar = help.subjects(), name:lower(), {}
  for _, subject in ipairs(cells.keys(subjects)) do
    if subject:lower() == wanted and self:exact(subject) then return end
    if subject:lower():find(wanted, 1, true) then similar[#similar + 1] = subject end
  end
  if #similar == 1 and self:exact(similar[1]) then return end
  if similar[1] then return self:wrap(table.concat(similar, ", "), "Perhaps", 11) end
  self:add(("There is no help on %s%s"):format(text.quote(name), misuse.suggest(name, subjects)))
end

---@param fn function
---@return kafmoon.CallHelp?
local function entry_of(fn)
  local owners = { _G }
  for _, value in next, _G do
    if members.kind(value) then owners[#owners + 1] = value end
  end
  for _, owner in ipairs(owners) do
    local kind = members.kind(owner)
    for _, entry in ipairs(kind and calls.of[kind] or calls.functions) do
      local found = kind and members.get(owner, entry.name) or members.resolve(entry.path)
      if found == fn then return entry end
    end
  end
end

---@param fn function
function Page:function_(fn)
  local entry, info, parameters = entry_of(fn), debug.getinfo(fn, "Su"), {}
  if entry then return self:call(entry) end
  if info.what == "C" then return self:add "A function of Lua's own, or written in C." end
  for i = 1, info.nparams do
    parameters[i] = debug.getlocal(fn --[[@as any]], i)
  end
  parameters[#parameters + 1] = info.isvararg and "..." or nil
  self:add(("function(%s)"):format(table.concat(parameters, ", ")), "bold")
  self:wrap(("Defined at line %d of %s."):format(info.linedefined, text.printable(info.short_src)))
end

---@param subject any
function Page:explain(subject)
  local kind = members.kind(subject) or (subject == require "kafmoon" and "kafka")
  local code = type(subject) == "table" and rawget(subject, "code") or subject
  if kind then return self:object(kind) end
  if type(subject) == "string" then return self:search(subject) end
  if type(subject) == "function" or subject == require("kafmoon").now then
    return self:function_(subject)
  end
  if subject == require "kafmoon.retry" then return self:search "kafka.retry" end
  if subject == errors.kinds then return LISTS.errors(self) end
  if errors.kinds[code] then return self:error(errors.kinds[code]) end
  if type(subject) == "number" then
    return self:add(("No error has the code %s."):format(subject))
  end
  self:add(
    ('There is no help on %s. A name goes in quotes: help("Fetch")'):format(text.quote(subject))
  )
end

---@param width number
---@param paint kafmoon.Paint
---@param ... any the subject, if there is one
---@return string[]
function help.lines(width, paint, ...)
  local page = setmetatable({ lines = {}, width = math.min(width, WIDEST), paint = paint }, Page)
  if select("#", ...) == 0 then
    page:overview()
  else
    page:explain((...))
  end
  return page.lines
end

return help
