-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "auth_bytes", "bytes", "0+" },
  },
  response = {
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+" },
    { "auth_bytes", "bytes", "0+" },
    { "session_lifetime_ms", "int64", "1+", default = "0", ignorable = true },
  },
}
