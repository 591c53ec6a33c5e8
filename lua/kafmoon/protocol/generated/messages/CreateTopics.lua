-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "num_partitions", "int32", "0+" },
      { "replication_factor", "int16", "0+" },
      { "assignments", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "broker_ids", "[]int32", "0+" },
      } },
      { "configs", "[]struct", "0+", fields = {
        { "name", "string", "0+" },
        { "value", "string", "0+", nullable = "0+" },
      } },
    } },
    { "timeout_ms", "int32", "0+", default = "60000" },
    { "validate_only", "bool", "1+", default = "false" },
  },
  response = {
    { "throttle_time_ms", "int32", "2+", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "topic_id", "uuid", "7+", ignorable = true },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "1+", nullable = "0+", ignorable = true },
      { "topic_config_error_code", "int16", "5+", tag = 0, ignorable = true },
      { "num_partitions", "int32", "5+", default = "-1", ignorable = true },
      { "replication_factor", "int16", "5+", default = "-1", ignorable = true },
      { "configs", "[]struct", "5+", nullable = "5+", ignorable = true, fields = {
        { "name", "string", "5+" },
        { "value", "string", "5+", nullable = "5+" },
        { "read_only", "bool", "5+" },
        { "config_source", "int8", "5+", default = "-1", ignorable = true },
        { "is_sensitive", "bool", "5+" },
      } },
    } },
  },
}
