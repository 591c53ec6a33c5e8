-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "generation_id_or_member_epoch", "int32", "1+", default = "-1", ignorable = true },
    { "member_id", "string", "1+", ignorable = true },
    { "group_instance_id", "string", "7+", nullable = "7+", default = "null" },
    { "retention_time_ms", "int64", "2-4", default = "-1", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0-9", ignorable = true },
      { "topic_id", "uuid", "10+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "committed_offset", "int64", "0+" },
        { "committed_leader_epoch", "int32", "6+", default = "-1", ignorable = true },
        { "committed_metadata", "string", "0+", nullable = "0+" },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "3+", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0-9", ignorable = true },
      { "topic_id", "uuid", "10+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
      } },
    } },
  },
}
