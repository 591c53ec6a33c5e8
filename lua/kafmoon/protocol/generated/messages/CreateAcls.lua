-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "creations", "[]struct", "0+", fields = {
      { "resource_type", "int8", "0+" },
      { "resource_name", "string", "0+" },
      { "resource_pattern_type", "int8", "1+", default = "3" },
      { "principal", "string", "0+" },
      { "host", "string", "0+" },
      { "operation", "int8", "0+" },
      { "permission_type", "int8", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "results", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+" },
    } },
  },
}
