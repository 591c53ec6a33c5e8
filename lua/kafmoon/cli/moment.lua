-- A point in time as people type it.
local native = require "kafmoon.native"

local UNIT_MS = { s = 1e3, m = 60e3, h = 3600e3, d = 86400e3 }
local DAY_SECONDS = 86400

---How far the local clock is ahead of UTC at a time.
---@param time integer
---@return integer seconds
local function local_lead(time)
  local here, utc = os.date("*t", time), os.date("!*t", time)
  local days = here.year == utc.year and here.yday - utc.yday or here.year - utc.year
  return days * DAY_SECONDS + (here.hour - utc.hour) * 3600 + (here.min - utc.min) * 60
end

---@param zone string
---@return integer? seconds ahead of UTC
local function zone_lead(zone)
  if zone == "Z" then return 0 end
  local sign, hours, minutes = zone:match "^([+-])(%d%d):?(%d?%d?)$"
  return sign and (sign == "-" and -60 or 60) * (hours * 60 + (tonumber(minutes) or 0))
end

---@param given string
---@return number? milliseconds
local function calendar(given)
  local year, month, day, rest = given:upper():match "^(%d%d%d%d)%-(%d%d)%-(%d%d)(.*)$"
  if not year then return nil end
  local hour, minute, second, zone = "0", "0", "", ""
  if rest ~= "" then
    hour, minute, second, zone = rest:match "^[T ](%d%d):(%d%d):?([%d.]*) ?(.*)$"
  end
  local seconds = second == "" and 0 or tonumber(second)
  if not seconds or seconds >= 61 or tonumber(hour) > 23 or tonumber(minute) > 59 then
    return nil
  end
  local noon = os.time { year = year, month = month, day = day, hour = 12 }
  if not noon or os.date("%m%d", noon) ~= month .. day then return nil end
  local time = os.time { year = year, month = month, day = day, hour = hour, min = minute }
  if zone ~= "" then
    local lead = zone_lead(zone)
    if not lead then return nil end
    time = noon + local_lead(noon) + (hour - 12) * 3600 + minute * 60 - lead
  end
  return time and math.floor((time + seconds) * 1000 + 0.5)
end

---Reads an age such as 15m, an ISO 8601 time (local unless it has a zone), or milliseconds since
---1970. A shorter number is refused, as it is more likely to be seconds.
---@param given string
---@return number? milliseconds since 1970
return function(given)
  local amount, unit = given:lower():match "^([%d.]+)([smhd])$"
  if tonumber(amount) then
    return math.max(0, math.floor(native.km_wall_clock_ms() - amount * UNIT_MS[unit]))
  end
  if given:find "^%d+$" and #given >= 12 and #given <= 15 then return tonumber(given) end
  local time = calendar(given)
  return time and math.max(time, 0)
end
