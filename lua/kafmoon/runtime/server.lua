-- Listens for connections that carry length-prefixed frames. The mock is built on it.
local loop = require "kafmoon.runtime.loop"
local native = require "kafmoon.native"
local scheduler = require "kafmoon.runtime.scheduler"

local server = {}

---@class kafmoon.Peer
---@field on_frame? fun(bytes: string) a frame without its length; may not wait
---@field on_close? fun() the other side has gone; may not wait
---@field pointer ffi.cdata*
---@field id integer|false
---@field [string] any
local Peer = {}
Peer.__index = Peer

-- After a fork the object is the parent's, and no longer registered.
---@param object { id: integer|false }
---@return boolean
local function is_open(object)
  return scheduler.started() and loop.objects[object.id] == object
end

---@param bytes string written as they are
function Peer:write(bytes)
  if not is_open(self) then return end
  native.km_peer_write(self.pointer, bytes, #bytes)
  scheduler.host.kick()
end

function Peer:close()
  if not is_open(self) then return end
  native.km_peer_free(self.pointer)
  loop.release(self)
end

---@param event any
function Peer:on_frame_event(event)
  if self.on_frame then self.on_frame(loop.text_of(event)) end
end

function Peer:on_closed()
  self:close()
  if self.on_close then self.on_close() end
end

---@class kafmoon.Listener
---@field port integer
---@field accept fun(peer: kafmoon.Peer)
---@field pointer ffi.cdata*
---@field id integer|false
local Listener = {}
Listener.__index = Listener

function Listener:on_accept()
  local peer = setmetatable({}, Peer)
  peer.pointer = native.km_listener_accept(self.pointer, loop.register(peer))
  self.accept(peer)
end

---Stops accepting. Peers stay open.
function Listener:close()
  if not is_open(self) then return end
  native.km_listener_free(self.pointer)
  loop.release(self)
end

---@param host string an IP address
---@param port integer 0 for any
---@param accept fun(peer: kafmoon.Peer) may not wait
---@return kafmoon.Listener?
---@return kafmoon.Error?
function server.listen(host, port, accept)
  local started, err = scheduler.start()
  if not started then return nil, err end
  local listener = setmetatable({ accept = accept }, Listener)
  listener.pointer = native.km_listener_new(loop.pointer, loop.register(listener), host, port)
  if listener.pointer == nil then
    err = loop.system_error(("listen on %s:%d"):format(host, port))
    loop.release(listener)
    return nil, err
  end
  listener.port = native.km_listener_port(listener.pointer)
  scheduler.host.kick()
  return listener
end

return server
