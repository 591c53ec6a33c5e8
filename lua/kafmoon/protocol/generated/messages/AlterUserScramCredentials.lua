-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "deletions", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "mechanism", "int8", "0+" },
    } },
    { "upsertions", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "mechanism", "int8", "0+" },
      { "iterations", "int32", "0+" },
      { "salt", "bytes", "0+" },
      { "salted_password", "bytes", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "results", "[]struct", "0+", fields = {
      { "user", "string", "0+" },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+" },
    } },
  },
}
