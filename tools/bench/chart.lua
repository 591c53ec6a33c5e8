-- A bar for each row's ratio to its best peer, on a logarithmic scale, as SVG.
local xml = require "pl.xml"

local WIDTH, LABELS, PLOT, TOP, PITCH = 860, 370, 430, 64, 20
local AHEAD, BEHIND, INK, GRID = "#2f6fb3", "#c4452f", "#222222", "#dddddd"

---@param ratios bench.Ratio[]
---@return string
return function(ratios)
  local low, high = -1, 2 -- powers of two
  for _, entry in ipairs(ratios) do
    low = math.min(low, math.floor(math.log(entry.ratio, 2)))
    high = math.max(high, math.ceil(math.log(math.max(entry.ratio, entry.row.target or 1), 2)))
  end
  local function x_of(ratio)
    return LABELS + PLOT * (math.log(ratio, 2) - low) / (high - low)
  end

  local height, out = TOP + PITCH * #ratios + 12, {}
  local function draw(format, ...)
    table.insert(out, format:format(...))
  end
  local function text(x, y, anchor, words)
    draw('<text x="%.1f" y="%d" text-anchor="%s">%s</text>', x, y, anchor, xml.xml_escape(words))
  end
  local function box(x, y, width, tall, colour)
    draw('<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>', x, y, width, tall, colour)
  end

  draw('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"', WIDTH, height)
  draw('  font-family="sans-serif" font-size="12" fill="%s">', INK)
  box(0, 0, WIDTH, height, "white")
  text(
    WIDTH / 2,
    22,
    "middle",
    "kafmoon against the best peer in each row (a black mark is the target)"
  )
  for power = low, high do
    box(x_of(2 ^ power), TOP - 6, 1, height - TOP, power == 0 and INK or GRID)
    text(x_of(2 ^ power), TOP - 12, "middle", ("%gx"):format(2 ^ power))
  end
  for i, entry in ipairs(ratios) do
    local y, from, to = TOP + PITCH * (i - 1), x_of(1), x_of(entry.ratio)
    text(LABELS - 10, y + 11, "end", entry.row.title)
    box(math.min(from, to), y, math.abs(to - from), 14, entry.ratio >= 1 and AHEAD or BEHIND)
    if entry.row.target then box(x_of(entry.row.target) - 1, y - 2, 2, 18, INK) end
    text(WIDTH - 10, y + 11, "end", ("%.3gx"):format(entry.ratio))
  end
  return table.concat(out, "\n") .. "\n</svg>\n"
end
