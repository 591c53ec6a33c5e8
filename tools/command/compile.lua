-- compile.lua FOLDER OUTPUT: writes every module's bytecode, as if its source lay in the folder.
-- The first line is the index that bin/kafmoon reads: the folder, then NAME=OFFSET+LENGTH for each.
local folder, output = ...

local index, chunks, offset = { folder }, {}, 0
for path in assert(io.popen "cd lua && find kafmoon* -name '*.lua' | sort"):lines() do
  local source = assert(io.open("lua/" .. path))
  local chunk = string.dump(assert(loadstring(source:read "*a", "@" .. folder .. "/" .. path)))
  source:close()
  local name = path:sub(1, -5):gsub("/", ".")
  index[#index + 1] = ("%s=%d+%d"):format(name, offset, #chunk)
  chunks[#chunks + 1], offset = chunk, offset + #chunk
end

-- A command that is running has the old file open, and goes on reading that.
local file = assert(io.open(output .. ".new", "wb"))
assert(file:write(table.concat(index, "\t"), "\n", table.concat(chunks)))
assert(file:close())
assert(os.rename(output .. ".new", output))
