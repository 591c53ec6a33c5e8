-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "groups_names", "[]string", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "results", "[]struct", "0+", fields = {
      { "group_id", "string", "0+" },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "3+", nullable = "3+", default = "null", ignorable = true },
    } },
  },
}
