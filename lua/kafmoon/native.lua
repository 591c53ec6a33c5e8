-- Finds and loads the C core. Its functions are those of src/kafmoon.h.
local has_ffi, ffi = pcall(require, "ffi")
if not has_ffi then error("kafmoon needs LuaJIT 2.1 and its FFI; this is " .. _VERSION, 0) end

local path, tried = package.searchpath("kafmoon.libkafmoon", package.cpath)
if not path then
  error(
    "kafmoon cannot find its C library; add its folder to LUA_CPATH (in nginx, "
      .. "lua_package_cpath). Tried:"
      .. tried,
    0
  )
end

local PACKAGES = {
  libev = "libev4",
  libcares = "libc-ares2",
  libisal = "libisal2",
  liblz4 = "liblz4-1",
  libzstd = "libzstd1",
  libsnappy = "libsnappy1v5",
  libssl = "libssl3",
  libcrypto = "libssl3",
}

---@type boolean, any
local loaded, native = pcall(ffi.load, path)
if not loaded then
  local needed = PACKAGES[native:match("(lib%w+)%.so%.[%d.]+: cannot open")]
  local advice = needed and " (Debian package " .. needed .. ")" or ""
  error("kafmoon cannot load its C library: " .. native .. advice, 0)
end

-- The FFI keeps declarations when a module is loaded again, and refuses to see them twice.
if not pcall(ffi.typeof, "km_buffer") then
  ffi.cdef("const char *km_declarations(void);")
  ffi.cdef(ffi.string(native.km_declarations()))
end

return native
