-- Certificates made for this run. Each is { certificate, key, both }: the paths of PEM files.
local files = require "spec.support.files"
local List = require "pl.List"
local process = require "spec.support.process"

local certificates = {}

local function openssl(...)
  return process.output(List { "openssl" }:extend { ... })
end

-- Takes `issuer` (itself by default), `names` as in subjectAltName, `days` and `is_authority`.
function certificates.issue(name, wanted)
  local stem = process.temporary_path("-" .. name)
  local made = { certificate = stem .. ".crt", key = stem .. ".key", both = stem .. ".pem" }
  openssl("genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256", "-out", made.key)
  local extensions = wanted.is_authority and "basicConstraints=critical,CA:TRUE"
    or "subjectAltName=" .. (wanted.names or "DNS:" .. name)
  local argv = List { "x509", "-new", "-subj", "/CN=" .. name, "-days", wanted.days or 2 }
  argv:extend { "-extfile", process.temporary_file(extensions), "-out", made.certificate }
  local issuer = wanted.issuer
  if issuer then
    openssl("pkey", "-in", made.key, "-pubout", "-out", stem .. ".pub")
    argv:extend { "-force_pubkey", stem .. ".pub", "-CA", issuer.certificate, "-CAkey", issuer.key }
  else
    argv:extend { "-key", made.key }
  end
  openssl(unpack(argv))
  if issuer and issuer.is_intermediate then
    files.write(made.certificate, files.read(made.certificate) .. files.read(issuer.certificate))
  end
  made.is_intermediate = wanted.is_authority and issuer ~= nil
  files.write(made.both, files.read(made.key) .. files.read(made.certificate))
  return made
end

-- The path of a PKCS#12 store. More arguments go to `openssl pkcs12`.
function certificates.pkcs12(made, password, ...)
  local path = process.temporary_path ".p12"
  openssl("pkcs12", "-export", "-in", made.both, "-passout", "pass:" .. password, "-out", path, ...)
  return path
end

-- The path of the key, encrypted. More arguments go to `openssl pkey`.
function certificates.encrypted_key(made, password, ...)
  local path = process.temporary_path ".key"
  openssl("pkey", "-in", made.key, "-aes256", "-passout", "pass:" .. password, "-out", path, ...)
  return path
end

local RECIPES = {
  authority = { is_authority = true },
  stranger = { is_authority = true },
  intermediate = { is_authority = true, issuer = "authority" },
  broker = { issuer = "authority", names = "DNS:localhost,IP:127.0.0.1" },
  expired = { issuer = "authority", names = "DNS:localhost,IP:127.0.0.1", days = -1 },
  elsewhere = { issuer = "authority", names = "DNS:elsewhere.invalid" },
  alice = { issuer = "authority" },
  bob = { issuer = "intermediate" },
  mallory = { issuer = "stranger" },
}

-- The usual ones are made when first named, as in `certificates.broker`.
return setmetatable(certificates, {
  __index = function(_, name)
    local recipe = assert(RECIPES[name], name)
    recipe.issuer = recipe.issuer and certificates[recipe.issuer]
    certificates[name] = certificates.issue(name, recipe)
    return certificates[name]
  end,
})
