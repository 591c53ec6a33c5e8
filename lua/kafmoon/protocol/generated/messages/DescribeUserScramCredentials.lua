-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "users", "[]struct", "0+", nullable = "0+", fields = {
      { "name", "string", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+" },
    { "results", "[]struct", "0+", fields = {
      { "user", "string", "0+" },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+" },
      { "credential_infos", "[]struct", "0+", fields = {
        { "mechanism", "int8", "0+" },
        { "iterations", "int32", "0+" },
      } },
    } },
  },
}
