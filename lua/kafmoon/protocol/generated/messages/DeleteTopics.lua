-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "6+", fields = {
      { "name", "string", "6+", nullable = "6+", default = "null" },
      { "topic_id", "uuid", "6+" },
    } },
    { "topic_names", "[]string", "0-5", ignorable = true },
    { "timeout_ms", "int32", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "1+", ignorable = true },
    { "responses", "[]struct", "0+", fields = {
      { "name", "string", "0+", nullable = "6+" },
      { "topic_id", "uuid", "6+", ignorable = true },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "5+", nullable = "5+", default = "null", ignorable = true },
    } },
  },
}
