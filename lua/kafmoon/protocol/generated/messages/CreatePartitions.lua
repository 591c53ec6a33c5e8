-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "count", "int32", "0+" },
      { "assignments", "[]struct", "0+", nullable = "0+", fields = {
        { "broker_ids", "[]int32", "0+" },
      } },
    } },
    { "timeout_ms", "int32", "0+" },
    { "validate_only", "bool", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "results", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+", default = "null" },
    } },
  },
}
