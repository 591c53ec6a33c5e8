-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_ids", "[]string", "0+" },
    { "include_authorized_operations", "bool", "0+" },
    { "include_topology_description", "bool", "1+", default = "false" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "groups", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+", default = "null" },
      { "group_id", "string", "0+" },
      { "group_state", "string", "0+" },
      { "group_epoch", "int32", "0+" },
      { "assignment_epoch", "int32", "0+" },
      { "topology", "struct", "0+", nullable = "0+", default = "null", fields = {
        { "epoch", "int32", "0+" },
        { "subtopologies", "[]struct", "0+", nullable = "0+", default = "null", fields = {
          { "subtopology_id", "string", "0+" },
          { "source_topics", "[]string", "0+" },
          { "repartition_sink_topics", "[]string", "0+" },
          { "state_changelog_topics", "[]struct", "0+", fields = {
            { "name", "string", "0+" },
            { "partitions", "int32", "0+" },
            { "replication_factor", "int16", "0+" },
            { "topic_configs", "[]struct", "0+", fields = {
              { "key", "string", "0+" },
              { "value", "string", "0+" },
            } },
          } },
          { "repartition_source_topics", "[]struct", "0+", fields = {
            { "name", "string", "0+" },
            { "partitions", "int32", "0+" },
            { "replication_factor", "int16", "0+" },
            { "topic_configs", "[]struct", "0+", fields = {
              { "key", "string", "0+" },
              { "value", "string", "0+" },
            } },
          } },
        } },
      } },
      { "members", "[]struct", "0+", fields = {
        { "member_id", "string", "0+" },
        { "member_epoch", "int32", "0+" },
        { "instance_id", "string", "0+", nullable = "0+", default = "null" },
        { "rack_id", "string", "0+", nullable = "0+", default = "null" },
        { "client_id", "string", "0+" },
        { "client_host", "string", "0+" },
        { "topology_epoch", "int32", "0+" },
        { "process_id", "string", "0+" },
        { "user_endpoint", "struct", "0+", nullable = "0+", default = "null", fields = {
          { "host", "string", "0+" },
          { "port", "uint16", "0+" },
        } },
        { "client_tags", "[]struct", "0+", fields = {
          { "key", "string", "0+" },
          { "value", "string", "0+" },
        } },
        { "task_offsets", "[]struct", "0+", fields = {
          { "subtopology_id", "string", "0+" },
          { "partition", "int32", "0+" },
          { "offset", "int64", "0+" },
        } },
        { "task_end_offsets", "[]struct", "0+", fields = {
          { "subtopology_id", "string", "0+" },
          { "partition", "int32", "0+" },
          { "offset", "int64", "0+" },
        } },
        { "assignment", "struct", "0+", fields = {
          { "active_tasks", "[]struct", "0+", fields = {
            { "subtopology_id", "string", "0+" },
            { "partitions", "[]int32", "0+" },
          } },
          { "standby_tasks", "[]struct", "0+", fields = {
            { "subtopology_id", "string", "0+" },
            { "partitions", "[]int32", "0+" },
          } },
          { "warmup_tasks", "[]struct", "0+", fields = {
            { "subtopology_id", "string", "0+" },
            { "partitions", "[]int32", "0+" },
          } },
        } },
        { "target_assignment", "struct", "0+", fields = {
          { "active_tasks", "[]struct", "0+", fields = {
            { "subtopology_id", "string", "0+" },
            { "partitions", "[]int32", "0+" },
          } },
          { "standby_tasks", "[]struct", "0+", fields = {
            { "subtopology_id", "string", "0+" },
            { "partitions", "[]int32", "0+" },
          } },
          { "warmup_tasks", "[]struct", "0+", fields = {
            { "subtopology_id", "string", "0+" },
            { "partitions", "[]int32", "0+" },
          } },
        } },
        { "is_classic", "bool", "0+" },
      } },
      { "authorized_operations", "int32", "0+", default = "-2147483648" },
      { "topology_description", "struct", "1+", nullable = "1+", default = "null", fields = {
        { "subtopologies", "[]struct", "1+", fields = {
          { "subtopology_id", "string", "1+" },
          { "nodes", "[]struct", "1+", fields = {
            { "name", "string", "1+" },
            { "node_type", "int8", "1+" },
            { "source_topics", "[]string", "1+" },
            { "sink_topic", "string", "1+", nullable = "1+", default = "null" },
            { "stores", "[]string", "1+" },
            { "successors", "[]string", "1+" },
          } },
        } },
        { "global_stores", "[]struct", "1+", fields = {
          { "source", "struct", "1+", fields = {
            { "name", "string", "1+" },
            { "node_type", "int8", "1+" },
            { "source_topics", "[]string", "1+" },
            { "sink_topic", "string", "1+", nullable = "1+", default = "null" },
            { "stores", "[]string", "1+" },
            { "successors", "[]string", "1+" },
          } },
          { "processor", "struct", "1+", fields = {
            { "name", "string", "1+" },
            { "node_type", "int8", "1+" },
            { "source_topics", "[]string", "1+" },
            { "sink_topic", "string", "1+", nullable = "1+", default = "null" },
            { "stores", "[]string", "1+" },
            { "successors", "[]string", "1+" },
          } },
        } },
      } },
      { "topology_description_status", "int8", "1+", default = "0" },
      { "assignor_name", "string", "1+", nullable = "1+", default = "null", ignorable = true },
    } },
  },
}
