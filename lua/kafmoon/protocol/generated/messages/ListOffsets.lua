-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "replica_id", "int32", "0+" },
    { "isolation_level", "int8", "2+" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "current_leader_epoch", "int32", "4+", default = "-1", ignorable = true },
        { "timestamp", "int64", "0+" },
      } },
    } },
    { "timeout_ms", "int32", "10+", ignorable = true },
  },
  response = {
    { "throttle_time_ms", "int32", "2+", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "timestamp", "int64", "1+", default = "-1" },
        { "offset", "int64", "1+", default = "-1" },
        { "leader_epoch", "int32", "4+", default = "-1" },
      } },
    } },
  },
}
