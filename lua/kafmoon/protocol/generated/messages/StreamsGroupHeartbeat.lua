-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "member_id", "string", "0+" },
    { "member_epoch", "int32", "0+" },
    { "endpoint_information_epoch", "int32", "0+" },
    { "instance_id", "string", "0+", nullable = "0+", default = "null" },
    { "rack_id", "string", "0+", nullable = "0+", default = "null" },
    { "rebalance_timeout_ms", "int32", "0+", default = "-1" },
    { "topology", "struct", "0+", nullable = "0+", default = "null", fields = {
      { "epoch", "int32", "0+" },
      { "subtopologies", "[]struct", "0+", fields = {
        { "subtopology_id", "string", "0+" },
        { "source_topics", "[]string", "0+" },
        { "source_topic_regex", "[]string", "0+" },
        { "state_changelog_topics", "[]struct", "0+", fields = {
          { "name", "string", "0+" },
          { "partitions", "int32", "0+" },
          { "replication_factor", "int16", "0+" },
          { "topic_configs", "[]struct", "0+", fields = {
            { "key", "string", "0+" },
            { "value", "string", "0+" },
          } },
        } },
        { "repartition_sink_topics", "[]string", "0+" },
        { "repartition_source_topics", "[]struct", "0+", fields = {
          { "name", "string", "0+" },
          { "partitions", "int32", "0+" },
          { "replication_factor", "int16", "0+" },
          { "topic_configs", "[]struct", "0+", fields = {
            { "key", "string", "0+" },
            { "value", "string", "0+" },
          } },
        } },
        { "copartition_groups", "[]struct", "0+", fields = {
          { "source_topics", "[]int16", "0+" },
          { "source_topic_regex", "[]int16", "0+" },
          { "repartition_source_topics", "[]int16", "0+" },
        } },
      } },
    } },
    { "active_tasks", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "standby_tasks", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "warmup_tasks", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "process_id", "string", "0+", nullable = "0+", default = "null" },
    { "user_endpoint", "struct", "0+", nullable = "0+", default = "null", fields = {
      { "host", "string", "0+" },
      { "port", "uint16", "0+" },
    } },
    { "client_tags", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "key", "string", "0+" },
      { "value", "string", "0+" },
    } },
    { "task_offsets", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partition", "int32", "0+" },
      { "offset", "int64", "0+" },
    } },
    { "task_end_offsets", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partition", "int32", "0+" },
      { "offset", "int64", "0+" },
    } },
    { "shutdown_application", "bool", "0+", default = "false" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+", default = "null" },
    { "member_id", "string", "0+" },
    { "member_epoch", "int32", "0+" },
    { "heartbeat_interval_ms", "int32", "0+" },
    { "acceptable_recovery_lag_legacy", "int32", "0" },
    { "task_offset_interval_ms", "int32", "0+" },
    { "acceptable_recovery_lag", "int64", "1+", default = "-1", ignorable = true },
    { "status", "[]struct", "0+", nullable = "0+", fields = {
      { "status_code", "int8", "0+" },
      { "status_detail", "string", "0+" },
    } },
    { "active_tasks", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "standby_tasks", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "warmup_tasks", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "subtopology_id", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "topology_description_required", "bool", "1+", default = "false" },
    { "endpoint_information_epoch", "int32", "0+" },
    { "partitions_by_user_endpoint", "[]struct", "0+", nullable = "0+", default = "null", fields = {
      { "user_endpoint", "struct", "0+", fields = {
        { "host", "string", "0+" },
        { "port", "uint16", "0+" },
      } },
      { "active_partitions", "[]struct", "0+", fields = {
        { "topic", "string", "0+" },
        { "partitions", "[]int32", "0+" },
      } },
      { "standby_partitions", "[]struct", "0+", fields = {
        { "topic", "string", "0+" },
        { "partitions", "[]int32", "0+" },
      } },
    } },
  },
}
