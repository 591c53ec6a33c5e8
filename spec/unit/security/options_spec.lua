local kafka = require "kafmoon"
local tablex = require "pl.tablex"

local SCRAM =
  { security_protocol = "SASL_SSL", sasl_mechanism = "SCRAM-SHA-256", sasl_username = "alice" }

describe("security options", function()
  for _, case in ipairs {
    { 'ssl_ca_location" needs security_protocol SSL or SASL_SSL', ssl_ca_location = "ca.pem" },
    {
      "needs security_protocol SSL",
      security_protocol = "SASL_PLAINTEXT",
      ssl_key_pem = "hunter2",
    },
    { "verification.* needs security_protocol", enable_ssl_certificate_verification = true },
    { "needs security_protocol SASL_SSL", sasl_password = "hunter2" },
    { "but that is SSL", security_protocol = "ssl", sasl_mechanism = "PLAIN" },
    { "says SASL_SSL://, but", bootstrap_servers = { "a:1", "sasl_ssl://b:1" } },
    { 'needs the option "sasl_mechanism"', security_protocol = "SASL_SSL" },
    tablex.union(SCRAM, { 'needs the option "sasl_password"' }),
    tablex.union(SCRAM, { "zero byte", sasl_password = "hunter2\0" }),
    tablex.union(SCRAM, { "must be a string, not this number", sasl_password = 1234 }),
    tablex.union(SCRAM, { "sasl_oauthbearer_token", sasl_mechanism = "OAUTHBEARER" }),
    tablex.union(SCRAM, { "start method", sasl_mechanism = { name = "MINE" } }),
    { "not both", security_protocol = "SSL", ssl_ca_location = "a", ssl_ca_pem = "b" },
    { "client key needs", security_protocol = "SSL", ssl_key_pem = "hunter2" },
    { "takes a path", security_protocol = "SSL", ssl_ca_location = "-----BEGIN hunter2" },
  } do
    local words = table.remove(case)
    it("are refused with: " .. words, function()
      local ok, message =
        pcall(kafka.client, tablex.union({ bootstrap_servers = "127.0.0.1:1" }, case))
      assert.is_false(ok)
      assert.matches("options_spec.lua:%d+: .*" .. words, message)
      assert.not_matches("hunter2", message)
    end)
  end
end)
