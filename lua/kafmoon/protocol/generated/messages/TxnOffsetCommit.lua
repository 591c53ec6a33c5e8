-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "transactional_id", "string", "0+" },
    { "group_id", "string", "0+" },
    { "producer_id", "int64", "0+" },
    { "producer_epoch", "int16", "0+" },
    { "generation_id_or_member_epoch", "int32", "3+", default = "-1" },
    { "member_id", "string", "3+", default = "" },
    { "group_instance_id", "string", "3+", nullable = "3+", default = "null" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0-5", ignorable = true },
      { "topic_id", "uuid", "6+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "committed_offset", "int64", "0+" },
        { "committed_leader_epoch", "int32", "2+", default = "-1", ignorable = true },
        { "committed_metadata", "string", "0+", nullable = "0+" },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0-5", ignorable = true },
      { "topic_id", "uuid", "6+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
      } },
    } },
  },
}
