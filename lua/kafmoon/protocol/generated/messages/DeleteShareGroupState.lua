-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "topic_id", "uuid", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition", "int32", "0+" },
      } },
    } },
  },
  response = {
    { "results", "[]struct", "0+", fields = {
      { "topic_id", "uuid", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "error_message", "string", "0+", nullable = "0+", default = "null" },
      } },
    } },
  },
}
