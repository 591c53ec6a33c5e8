-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", nullable = "1+", fields = {
      { "topic_id", "uuid", "10+", ignorable = true },
      { "name", "string", "0+", nullable = "10+" },
    } },
    { "allow_auto_topic_creation", "bool", "4+", default = "true" },
    { "include_cluster_authorized_operations", "bool", "8-10" },
    { "include_topic_authorized_operations", "bool", "8+" },
  },
  response = {
    { "throttle_time_ms", "int32", "3+", ignorable = true },
    { "brokers", "[]struct", "0+", fields = {
      { "node_id", "int32", "0+" },
      { "host", "string", "0+" },
      { "port", "int32", "0+" },
      { "rack", "string", "1+", nullable = "1+", default = "null", ignorable = true },
    } },
    { "cluster_id", "string", "2+", nullable = "2+", default = "null", ignorable = true },
    { "controller_id", "int32", "1+", default = "-1", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "name", "string", "0+", nullable = "12+" },
      { "topic_id", "uuid", "10+", ignorable = true },
      { "is_internal", "bool", "1+", default = "false", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "error_code", "int16", "0+" },
        { "partition_index", "int32", "0+" },
        { "leader_id", "int32", "0+" },
        { "leader_epoch", "int32", "7+", default = "-1", ignorable = true },
        { "replica_nodes", "[]int32", "0+" },
        { "isr_nodes", "[]int32", "0+" },
        { "offline_replicas", "[]int32", "5+", ignorable = true },
      } },
      { "topic_authorized_operations", "int32", "8+", default = "-2147483648" },
    } },
    { "cluster_authorized_operations", "int32", "8-10", default = "-2147483648" },
    { "error_code", "int16", "13+", ignorable = true },
  },
}
