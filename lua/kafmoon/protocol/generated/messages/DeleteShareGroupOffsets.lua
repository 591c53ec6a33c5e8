-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "topic_name", "string", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+", default = "null" },
    { "responses", "[]struct", "0+", fields = {
      { "topic_name", "string", "0+" },
      { "topic_id", "uuid", "0+" },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+", default = "null" },
    } },
  },
}
