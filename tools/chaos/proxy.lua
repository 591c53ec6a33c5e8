-- A loopback TCP proxy that misbehaves on command: proxy.lua SEED FRONT_PORT:BROKER_PORT...
-- Each line of its input, "BROKER MODE", sets what happens to that broker's connections.
local socket = require "socket"
local system = require "system"

local READ_BYTES, MOST_HELD, TICK = 65536, 1000, 0.005

math.randomseed(assert(tonumber(arg[1])))

---One direction of a connection.
---@class chaos.Pipe
---@field broker integer
---@field from any
---@field to any
---@field replies boolean it runs from the broker to the client
---@field held { bytes: string, time: number }[]
---@field ended? boolean `from` has closed
---@field budget? integer bytes until it is cut

local listeners, modes = {}, {}
---@type table<any, chaos.Pipe> by the socket that it reads
local pipes = {}

for broker = 1, #arg - 1 do
  local front, back = arg[broker + 1]:match "^(%d+):(%d+)$"
  local listener = assert(socket.bind("127.0.0.1", front, 128))
  listener:settimeout(0)
  listeners[listener], modes[broker] = { broker = broker, port = back }, "pass"
end

---@param pipe chaos.Pipe
local function cut(pipe)
  for _, tcp in ipairs { pipe.from, pipe.to } do
    pipes[tcp] = nil
    tcp:close()
  end
end

---@param listener any
local function accept(listener)
  local client, route = listener:accept(), listeners[listener]
  if not client then return end
  local broker = modes[route.broker] ~= "refuse" and socket.connect("127.0.0.1", route.port)
  if not broker then return client:close() end
  for from, to in pairs { [client] = broker, [broker] = client } do
    from:settimeout(0)
    from:setoption("tcp-nodelay", true)
    pipes[from] =
      { broker = route.broker, from = from, to = to, replies = from == broker, held = {} }
  end
end

---@param pipe chaos.Pipe
local function read(pipe)
  local bytes, problem, partial = pipe.from:receive(READ_BYTES)
  bytes = bytes or partial
  local delay = modes[pipe.broker] == "delay" and math.random() * 0.4 or 0
  if #bytes > 0 then
    table.insert(pipe.held, { bytes = bytes, time = system.monotime() + delay })
  end
  pipe.ended = problem ~= nil and problem ~= "timeout"
end

---What a client sent before it gave up still reaches the broker, however late.
---@param pipe chaos.Pipe
local function write(pipe)
  local mode = modes[pipe.broker]
  if mode == "refuse" then return cut(pipe) end
  if mode == "stall" then return end
  while pipe.held[1] and pipe.held[1].time <= system.monotime() do
    local piece = pipe.held[1]
    local size = mode == "split" and math.random(2 ^ math.random(0, 10)) or #piece.bytes
    if mode == "cut" or (mode == "lose_replies" and pipe.replies) then
      pipe.budget = pipe.budget or math.random(mode == "cut" and 8000 or 1500)
      if pipe.budget == 0 then return cut(pipe) end
      size = math.min(size, pipe.budget)
    end
    size = math.min(size, #piece.bytes)
    local sent, problem, partial = pipe.to:send(piece.bytes, 1, size)
    sent = sent or problem == "timeout" and partial or size
    piece.bytes, pipe.budget =
      piece.bytes:sub(sent + 1), pipe.budget and math.max(0, pipe.budget - sent)
    if piece.bytes ~= "" then return end
    table.remove(pipe.held, 1)
  end
  if not pipe.ended or pipe.held[1] then return end
  pipe.to:shutdown "send"
  if pipes[pipe.to].ended and not pipes[pipe.to].held[1] then cut(pipe) end
end

io.stdin:setvbuf "no"
local commands = {
  getfd = function()
    return 0
  end,
}

while true do
  local watched, busy = { commands }, false
  for listener in pairs(listeners) do
    watched[#watched + 1] = listener
  end
  for tcp, pipe in pairs(pipes) do
    if not pipe.ended and #pipe.held < MOST_HELD then watched[#watched + 1] = tcp end
    busy = busy or pipe.held[1] ~= nil
  end
  for _, ready in ipairs((socket.select(watched, nil, busy and TICK or nil))) do
    if ready == commands then
      local line = io.read() or os.exit()
      local broker, mode = line:match "^(%d+) (%S+)$"
      modes[tonumber(broker)] = mode
    elseif listeners[ready] then
      accept(ready)
    else
      read(pipes[ready])
    end
  end
  for _, pipe in pairs(pipes) do
    write(pipe)
  end
end
