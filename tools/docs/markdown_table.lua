---@param headings string[]
---@param lines string[][]
---@param text_columns? integer the rest hold figures
---@return string
return function(headings, lines, text_columns)
  local rule, out = {}, {}
  for i = 1, #headings do
    rule[i] = i <= (text_columns or i) and "---" or "---:"
  end
  for i, cells in ipairs { headings, rule, unpack(lines) } do
    local escaped = table.concat(cells, "\0"):gsub("|", "\\|"):gsub("%z", " | ")
    out[i] = "| " .. escaped .. " |\n"
  end
  return table.concat(out)
end
