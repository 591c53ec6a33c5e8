---@type kafmoon.Option[]
return {
  {
    name = "security_protocol",
    type = "string",
    values = { "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL" },
    default = "PLAINTEXT",
    description = "What the brokers' listener speaks. `SSL` means TLS.",
  },
  {
    name = "ssl_ca_location",
    type = "string",
    description = "A PEM file, or a hashed folder, of the CAs to trust in place of the system's.",
  },
  {
    name = "ssl_ca_pem",
    type = "string",
    description = "PEM text with the CAs to trust in place of the system's.",
  },
  {
    name = "ssl_truststore_location",
    type = "string",
    description = "A PKCS#12 file with the CAs to trust in place of the system's.",
  },
  {
    name = "ssl_truststore_password",
    type = "string",
    secret = true,
    description = "The password of `ssl_truststore_location`.",
  },
  {
    name = "ssl_certificate_location",
    type = "string",
    description = "A PEM file with the client's certificate and its chain, and perhaps its key.",
  },
  {
    name = "ssl_certificate_pem",
    type = "string",
    secret = true,
    description = "PEM text with the client's certificate and its chain, and perhaps its key.",
  },
  { name = "ssl_key_location", type = "string", description = "A PEM file with the client's key." },
  {
    name = "ssl_key_pem",
    type = "string",
    secret = true,
    description = "PEM text with the client's key.",
  },
  {
    name = "ssl_key_password",
    type = "string",
    secret = true,
    description = "The password of the client's PEM key, if that is encrypted.",
  },
  {
    name = "ssl_keystore_location",
    type = "string",
    description = "A PKCS#12 file with the client's certificate and key.",
  },
  {
    name = "ssl_keystore_password",
    type = "string",
    secret = true,
    description = "The password of `ssl_keystore_location`.",
  },
  {
    name = "ssl_endpoint_identification_algorithm",
    type = "string",
    values = { "https", "none" },
    default = "https",
    description = "`none` accepts a trusted certificate that is for another host.",
  },
  {
    name = "enable_ssl_certificate_verification",
    type = "boolean",
    default = true,
    description = "`false` accepts any certificate, so anyone on the path can pose as a broker.",
  },
  {
    name = "ssl_min_version",
    type = "string",
    values = { "TLSv1.2", "TLSv1.3" },
    default = "TLSv1.2",
    description = "The oldest TLS version to accept.",
  },
  {
    name = "sasl_mechanism",
    type = "string|table",
    values = { "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER" },
    description = "How to authenticate: a mechanism's name, or a mechanism object of your own.",
  },
  { name = "sasl_username", type = "string", description = "The user name, for PLAIN and SCRAM." },
  {
    name = "sasl_password",
    type = "string",
    secret = true,
    description = "The password, for PLAIN and SCRAM.",
  },
  {
    name = "sasl_scram_token_auth",
    type = "boolean",
    description = "For SCRAM: the user name and password are a delegation token's id and HMAC.",
  },
  {
    name = "sasl_oauthbearer_token",
    type = "function",
    secret = true,
    description = "For OAUTHBEARER: returns a token, the seconds for which it is valid, and "
      .. "optionally a table of extensions; or `nil` and a reason. It may wait.",
  },
}
