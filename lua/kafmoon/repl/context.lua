-- Works out where the cursor is in a piece of Lua that is not finished yet.

---An open bracket.
---@class kafmoon.Bracket
---@field mark string "(", "{" or "["
---@field callee? string what is being called, such as "client:request"
---@field position integer of the argument or item, from 1
---@field strings table<integer, string> the string in each position
---@field field? string in a table, the name before `=`

---@class kafmoon.Context
---@field word string what Tab is to finish
---@field chain string what leads up to it, such as "client:"
---@field quote? string set inside a string
---@field brackets kafmoon.Bracket[] outermost first
---@field starts_item boolean the word comes straight after `{` or `,`

---@param source string
---@param start integer
---@return integer? closing
local function string_end(source, start)
  local quote, at = source:sub(start, start), start + 1
  while at <= #source and source:sub(at, at) ~= quote do
    at = at + (source:sub(at, at) == "\\" and 2 or 1)
  end
  return at <= #source and at or nil
end

---@param brackets kafmoon.Bracket[]
---@param mark string
---@param callee? string
local function open(brackets, mark, callee)
  table.insert(brackets, { mark = mark, callee = callee, position = 1, strings = {} })
end

---@param brackets kafmoon.Bracket[]
---@param mark string
---@param name? string that came just before
local function punctuate(brackets, mark, name)
  local top = brackets[#brackets]
  if mark == "(" or mark == "[" then
    open(brackets, mark, mark == "(" and name or nil)
  elseif mark == "{" then
    if name then open(brackets, "call", name) end -- f{...}
    open(brackets, mark)
  elseif mark == ")" or mark == "]" or mark == "}" then
    table.remove(brackets)
    if brackets[1] and brackets[#brackets].mark == "call" then table.remove(brackets) end
  elseif top and mark == "," then
    top.position, top.field = top.position + 1, nil
  elseif top and mark == "=" and top.mark == "{" then
    top.field = name
  end
end

local BEFORE_VALUES = { ["return"] = true, ["in"] = true, ["and"] = true, ["or"] = true }

---@param source string the text before the cursor
---@return kafmoon.Context
return function(source)
  local brackets, at, name, previous = {}, 1, nil, nil
  while true do
    at = source:find("%S", at) or 0
    if at == 0 then break end
    local mark, chain = source:sub(at, at), source:match("^[%w_.:]+", at)
    if chain and at + #chain > #source then
      local head, word = chain:match "^(.-)([%w_]*)$"
      local starts_item = head == "" and (previous == "{" or previous == ",")
      return { word = word, chain = head, brackets = brackets, starts_item = starts_item }
    elseif chain then
      name, at = not BEFORE_VALUES[chain] and chain or nil, at + #chain
    elseif mark == '"' or mark == "'" then
      local closing = string_end(source, at)
      if not closing then
        if name then open(brackets, "call", name) end -- f"..."
        local word = source:sub(at + 1)
        return { word = word, chain = "", quote = mark, brackets = brackets, starts_item = false }
      end
      local top = brackets[#brackets]
      if top then top.strings[top.position] = source:sub(at + 1, closing - 1) end
      name, at = nil, closing + 1
    else
      punctuate(brackets, mark, name)
      name, at = nil, at + 1
    end
    previous = mark
  end
  local starts_item = previous == "{" or previous == ","
  return { word = "", chain = "", brackets = brackets, starts_item = starts_item }
end
