-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "timeout_ms", "int32", "0+", default = "60000" },
    { "allow_replication_factor_change", "bool", "1+", default = "true" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "replicas", "[]int32", "0+", nullable = "0+", default = "null" },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "allow_replication_factor_change", "bool", "1+", default = "true", ignorable = true },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+" },
    { "responses", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "error_message", "string", "0+", nullable = "0+" },
      } },
    } },
  },
}
