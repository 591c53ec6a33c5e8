---@type kafmoon.Option[]
return {}
