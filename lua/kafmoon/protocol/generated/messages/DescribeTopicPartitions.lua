-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
    } },
    { "response_partition_limit", "int32", "0+", default = "2000" },
    { "cursor", "struct", "0+", nullable = "0+", default = "null", fields = {
      { "topic_name", "string", "0+" },
      { "partition_index", "int32", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "name", "string", "0+", nullable = "0+" },
      { "topic_id", "uuid", "0+", ignorable = true },
      { "is_internal", "bool", "0+", default = "false", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "error_code", "int16", "0+" },
        { "partition_index", "int32", "0+" },
        { "leader_id", "int32", "0+" },
        { "leader_epoch", "int32", "0+", default = "-1", ignorable = true },
        { "replica_nodes", "[]int32", "0+" },
        { "isr_nodes", "[]int32", "0+" },
        { "eligible_leader_replicas", "[]int32", "0+", nullable = "0+", default = "null" },
        { "last_known_elr", "[]int32", "0+", nullable = "0+", default = "null" },
        { "offline_replicas", "[]int32", "0+", ignorable = true },
      } },
      { "topic_authorized_operations", "int32", "0+", default = "-2147483648" },
    } },
    { "next_cursor", "struct", "0+", nullable = "0+", default = "null", fields = {
      { "topic_name", "string", "0+" },
      { "partition_index", "int32", "0+" },
    } },
  },
}
