local Terminal = require "spec.support.terminal"
local eventually = require "spec.support.eventually"
local files = require "spec.support.files"
local lfs = require "lfs"
local mock = require "kafmoon.mock"
local process = require "spec.support.process"

describe("the prompt, on a terminal", function()
  local terminal

  local function open(arguments, options)
    terminal = Terminal.open(options):start(arguments or "--mock")
  end

  after_each(function()
    terminal:close()
  end)

  it("edits, recalls and searches lines", function()
    open()
    terminal:type "é世 .. 1x"
    terminal:press("BSpace", "C-a")
    terminal:type '"'
    terminal:press("Right", "Right")
    terminal:type '"\n'
    terminal:await '\n"é世1"\nkafmoon>$'
    assert.equal("3", terminal:ask "local function add(a, b)\n  return a + b\nend print(add(1, 2))")
    assert.equal("7", terminal:ask "add(3, 4)")
    terminal:press("Up", "Up", "Enter")
    terminal:await "\n7\n.*\n3\nkafmoon>$"
    terminal:press "C-r"
    terminal:type "(3,\n"
    terminal:await "\n3\nkafmoon> add%(3, 4%)\n7\nkafmoon>$"
  end)

  it("runs tasks while it waits, even in a search, and prints above the line", function()
    open(nil, { columns = 40 })
    local flag = process.temporary_path()
    terminal:ask(("flag = %q"):format(flag))
    terminal:ask "function wait(n) while not io.open(flag .. n) do kafka.sleep(0.01) end end"
    terminal:ask "function after(n) wait(n) print('go', n) end"
    terminal:ask "kafka.spawn(after, 1) kafka.spawn(after, 2)"
    local long = "x = '" .. ("y"):rep(50)
    terminal:type(long)
    terminal:await_line("kafmoon> " .. long)
    files.write(flag .. 1, "")
    terminal:await("%)\ngo +1\nkafmoon> " .. long .. "$")
    terminal:press("C-u", "C-r")
    terminal:await "bck:"
    files.write(flag .. 2, "")
    terminal:await "go +2"
    terminal:press "C-c"
    assert.equal("2", terminal:ask "1 + 1")
  end)

  it("completes as far as is certain, and then lists the choices", function()
    open()
    terminal:ask 'admin:create_topics { "orders", "orders-old" }'
    terminal:type 'prod\tsend_s\t"or\t\t'
    terminal:await '\norders +orders%-old\nkafmoon> producer:send_sync%("orders$'
    terminal:type "-\t"
    terminal:await_line 'kafmoon> producer:send_sync("orders-old"'
  end)

  it("cancels with Ctrl-C again and again, and outlives errors", function()
    open()
    for i, work in ipairs {
      "while true do end",
      "kafka.sleep(600)",
      "repeat until false",
      "kafka.sleep(600)",
    } do
      terminal:type(("print('started', %d) %s\n"):format(i, work))
      terminal:await("\nstarted +" .. i .. "$")
      terminal:press "C-c"
      terminal:await "interrupted\nkafmoon>$"
    end
    terminal:type "for i = 1, 3 do\nhalf"
    terminal:await "%.%.%. half$"
    terminal:press "C-c"
    assert.equal("error: boom", terminal:ask 'error "boom"')
    assert.matches("stack overflow", terminal:ask "function f() return f() + 1 end f()")
    assert.equal("3", terminal:ask "#nodes()")
    assert.equal(0, terminal:leave())
  end)

  it("sends lingering batches while it waits, and flushes on Ctrl-D", function()
    local cluster = assert(mock.cluster())
    finally(function()
      cluster:close()
    end)
    cluster:create_topic "t"
    open("-b " .. cluster.bootstrap_servers)
    terminal:ask 'producer:send("t", nil, "soon")'
    eventually(function()
      return cluster:partition("t", 0).end_offset == 1
    end)
    terminal:ask 'client:producer { linger_ms = 100000 }:send("t", nil, "at the end")'
    assert.equal(0, terminal:leave())
    assert.equal(2, cluster:partition("t", 0).end_offset)
  end)

  it("cuts long output, and shows the rest on request", function()
    open(nil, { rows = 20, columns = 80 })
    local page = terminal:ask "t = {} for i = 1, 40 do t[i] = { id = i } end return t"
    assert.matches("^id\n 1\n.*\n15\n%.%.%. 25 more lines: more%(%)", page)
    assert.matches("^16\n.*\n31\n%.%.%. 9 more", terminal:ask "more()")
    assert.matches("^32\n.*\n40$", terminal:ask "more")
    assert.matches("x…\n%.%.%. some text is cut", terminal:ask '("x"):rep(1000)')
    assert.equal('"' .. ("x"):rep(1000) .. '"', terminal:ask "show(_)")
  end)

  it("uses colour, except under NO_COLOR", function()
    for _, setting in ipairs { "", "1" } do
      if setting ~= "" then terminal:close() end
      open(nil, { env = { NO_COLOR = setting } })
      terminal:ask "nodes()"
      assert.equal(setting == "", terminal:screen(true):find "\27%[" ~= nil)
    end
  end)

  it("keeps a private history without secrets", function()
    local properties = process.temporary_file [[
      security.protocol=SASL_PLAINTEXT
      sasl.mechanism=PLAIN
      sasl.username=ada
      sasl.password=from-the-options
    ]]
    open("--mock -F " .. properties)
    for _, entry in ipairs {
      "kept =\n41",
      'x = "hunter2"',
      "settings = { sasl_password = x }",
      'pcall(admin.set_scram_user, admin, "ada", "swordfish", { timeout = 0 })',
      'y = "from-the-options"',
      ' z = "after a space"',
    } do
      terminal:ask(entry)
    end
    assert.matches("sasl_password = %(hidden%)", terminal:ask "settings")
    terminal:leave()
    local path = terminal.home .. "/.local/state/kafmoon/history"
    assert.equal("kept =\r41\nsettings\n", files.read(path))
    assert.equal("rw-------", lfs.attributes(path, "permissions"))
    terminal:start "--mock"
    terminal:press("Up", "Up", "Enter")
    terminal:await "\n41\nkafmoon>$"
    assert.equal("41", terminal:ask "kept")
  end)

  it("takes the terminal back after Ctrl-Z, and leaves it usable on SIGTERM", function()
    open()
    local pid = terminal:ask 'io.open("/proc/self/stat"):read "*n"'
    terminal:type "= 2"
    terminal:await "= 2$"
    terminal:press "C-z"
    terminal:await "Stopped.*%$$"
    terminal:type "fg; stty -a | grep -o ' .icanon'; echo over\n"
    terminal:await "echo over\n.*kafmoon> = 2$"
    terminal:press "Left"
    terminal:type "4\n"
    terminal:await "\n42\nkafmoon>$"
    process.output { "sh", "-c", "kill -s TERM " .. pid }
    assert.not_matches("\n %-icanon", terminal:await "\nover\n")
  end)
end)
