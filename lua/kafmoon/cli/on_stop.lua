-- A polite request to stop. Asking again, a second or more later, ends the process at once.
local native = require "kafmoon.native"
local runtime = require "kafmoon.runtime"

local SIGNALS = { INT = 2, TERM = 15 }
local HUP, PIPE = 1, 13

---@param fn fun(name: string)
return function(fn)
  for name, number in pairs(SIGNALS) do
    assert(runtime.on_signal(name, fn))
    native.km_signal_allow_force(number)
  end
  native.km_signal_treat_as_term(HUP)
  native.km_signal_treat_as_term(PIPE)
end
