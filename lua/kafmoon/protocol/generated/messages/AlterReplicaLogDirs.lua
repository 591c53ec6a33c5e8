-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "dirs", "[]struct", "0+", fields = {
      { "path", "string", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "name", "string", "0+" },
        { "partitions", "[]int32", "0+" },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "results", "[]struct", "0+", fields = {
      { "topic_name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
      } },
    } },
  },
}
