-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
      } },
    } },
  },
  response = {
    { "error_code", "int16", "0+" },
    { "throttle_time_ms", "int32", "0+", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
      } },
    } },
  },
}
