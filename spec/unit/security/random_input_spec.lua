-- Seeded property tests of what reads text from outside. SEED=n tries other inputs.
local crypto = require "kafmoon.security.crypto"
local files = require "spec.support.files"
local kafka = require "kafmoon"
local process = require "spec.support.process"
local properties = require "kafmoon.config.properties"
local scram = require "kafmoon.security.scram"

local SEED = tonumber(os.getenv "SEED") or 1

local function pick(list)
  return list[math.random(#list)]
end

local function random_text(alphabet, longest)
  local parts = {}
  for i = 1, math.random(0, longest) do
    parts[i] = pick(alphabet)
  end
  return table.concat(parts)
end

local function mutate(text, alphabet)
  for _ = 1, math.random(3) do
    local at = math.random(#text + 1)
    local inserted = math.random(4) == 1 and string.char(math.random(0, 255))
      or random_text(alphabet, 2)
    text = text:sub(1, at - 1) .. inserted .. text:sub(at + math.random(0, 3))
  end
  return text
end

before_each(function()
  math.randomseed(SEED)
end)

describe("SCRAM, given random replies,", function()
  local ALPHABET = { ",", "=", "r=", "s=", "i=", "v=", "e=", "m=", "0", "9", "A", "-", "%", "\0" }
  local SALT = crypto.base64 "salt"
  local mechanism = scram.new("SCRAM-SHA-256", "alice", "hunter2")
  local server_key =
    crypto.hmac("SHA256", crypto.pbkdf2("SHA256", "hunter2", "salt", 4096), "Server Key")

  local function begin()
    local step = mechanism:start()
    local first = step():sub(#"n,," + 1)
    return step, first, first:match "r=(.*)"
  end

  it("answers only a challenge that extends its nonce and asks for a sane effort", function()
    local answered = 0
    for _ = 1, 300 do
      local step, _, nonce = begin()
      local challenge = mutate(("r=%sxyz,s=%s,i=4096"):format(nonce, SALT), ALPHABET)
      local reply, problem = step(challenge)
      if reply then
        local iterations = tonumber(challenge:match ",i=(%d+)")
        assert.equal("r=" .. nonce, challenge:sub(1, #nonce + 2))
        assert.is_true(iterations >= 4096 and iterations <= 100000, challenge)
        answered = answered + 1
      else
        assert.matches("^the broker", problem)
      end
    end
    assert.is_true(answered > 0 and answered < 150)
  end)

  it("is satisfied by the right signature alone", function()
    for round = 1, 2000 do
      local step, first, nonce = begin()
      local challenge = ("r=%sxyz,s=%s,i=4096"):format(nonce, SALT)
      local transcript = table.concat({ first, challenge, step(challenge):match "^(.*),p=" }, ",")
      local signature = crypto.hmac("SHA256", server_key, transcript)
      local final = "v=" .. crypto.base64(signature)
      final = round % 10 == 0 and final or mutate(final, ALPHABET)
      local reply, problem = step(final)
      assert.is_nil(reply)
      assert.equal(crypto.unbase64(final:match "^v=([^,]*)" or "") == signature, not problem, final)
    end
  end)
end)

describe("the properties reader", function()
  local CHARACTERS =
    { "a", "u", "n", "0", " ", "=", ":", "#", "!", "\\", "\n", "\t", '"', "é", "€" }
  local ESCAPES = { ["\n"] = "\\n", ["\t"] = "\\t", ["é"] = "\\u00E9", ["€"] = "\\u20ac" }

  -- One of the many ways to write the text.
  local function written(text, newline)
    return (
      text:gsub(".[\128-\191]*", function(character)
        local needs_escape = character:find "[%s=:#!\\]"
          or (ESCAPES[character] and math.random(2) == 1)
        local form = needs_escape and (ESCAPES[character] or "\\" .. character) or character
        return math.random(8) == 1 and "\\" .. newline .. random_text({ " ", "\t" }, 2) .. form
          or form
      end)
    )
  end

  it("reads back whatever was written, however it was written", function()
    for _ = 1, 1000 do
      local newline, wanted, lines = pick { "\n", "\r\n", "\r" }, {}, {}
      for i = 1, math.random(4) do
        local key, value = random_text(CHARACTERS, 5), random_text(CHARACTERS, 12)
        wanted[i] = { "k" .. key .. "k", "v" .. value .. "v" }
        table.insert(lines, pick { "", "  ", "# a=b\\", "\t!" })
        table.insert(
          lines,
          written(wanted[i][1], newline)
            .. pick { "=", " = ", ":", "\t" }
            .. written(wanted[i][2], newline)
        )
      end
      local contents, read = table.concat(lines, newline), {}
      for i, entry in ipairs(properties.parse(contents)) do
        read[i] = { entry.key, entry.value }
      end
      assert.same(wanted, read, contents)
    end
  end)

  it("gives options, or an error without the password, for a damaged file", function()
    local alphabet = { "\\", "\n", "\r", "=", " ", '"', "'", ";", "\\u", "#", "/*", ".", "%", "-" }
    local samples = {
      'security.protocol=SASL_SSL\nsasl.jaas.config=a.PlainLoginModule required \\\n username="a" '
        .. 'password="hunter2";\nsasl.mechanism=PLAIN\nlinger.ms=5\n',
      "acks=all\nsasl.password=hunter2\nssl.key.password=hunter2\ncompression.level=1\n"
        .. "ssl.key.pem=-----BEGIN KEY-----\\\nhunter2\\\n-----END KEY-----\n",
    }
    local path, refused = process.temporary_path(), 0
    for _ = 1, 1500 do
      local contents = mutate(pick(samples), alphabet)
      local options, err = kafka.config.load(files.write(path, contents))
      if not options then
        assert.equal("INVALID_CONFIGURATION", err.name)
        assert.not_matches("hunter2", err.message, 1, true, contents)
        refused = refused + 1
      end
    end
    assert.is_true(refused > 100 and refused < 1400)
  end)
end)
