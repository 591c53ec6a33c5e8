-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", nullable = "0+", fields = {
      { "topic", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "3+", ignorable = true },
    { "results", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "log_dir", "string", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "name", "string", "0+" },
        { "partitions", "[]struct", "0+", fields = {
          { "partition_index", "int32", "0+" },
          { "partition_size", "int64", "0+" },
          { "offset_lag", "int64", "0+" },
          { "is_future_key", "bool", "0+" },
        } },
      } },
      { "total_bytes", "int64", "4+", default = "-1", ignorable = true },
      { "usable_bytes", "int64", "4+", default = "-1", ignorable = true },
      { "is_cordoned", "bool", "5+", default = "false", ignorable = true },
    } },
  },
}
