std = "luajit"
max_line_length = 100
self = false
-- nginx handlers assign to fields such as ngx.status and ngx.ctx.
globals = { "ngx" }
exclude_files = { "build*" }
files["spec"] = { std = "+busted" }
files["lua/kafmoon/protocol/generated"] = { max_line_length = false }
