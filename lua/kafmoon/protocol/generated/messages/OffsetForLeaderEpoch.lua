-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "replica_id", "int32", "3+", default = "-2", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "topic", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition", "int32", "0+" },
        { "current_leader_epoch", "int32", "2+", default = "-1", ignorable = true },
        { "leader_epoch", "int32", "0+" },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "2+", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "topic", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "error_code", "int16", "0+" },
        { "partition", "int32", "0+" },
        { "leader_epoch", "int32", "1+", default = "-1", ignorable = true },
        { "end_offset", "int64", "0+", default = "-1" },
      } },
    } },
  },
}
