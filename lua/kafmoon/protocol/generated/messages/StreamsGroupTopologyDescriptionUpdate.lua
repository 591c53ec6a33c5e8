-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "member_id", "string", "0+" },
    { "topology_epoch", "int32", "0+" },
    { "topology_description", "struct", "0+", fields = {
      { "subtopologies", "[]struct", "0+", fields = {
        { "subtopology_id", "string", "0+" },
        { "nodes", "[]struct", "0+", fields = {
          { "name", "string", "0+" },
          { "node_type", "int8", "0+" },
          { "source_topics", "[]string", "0+" },
          { "sink_topic", "string", "0+", nullable = "0+", default = "null" },
          { "stores", "[]string", "0+" },
          { "successors", "[]string", "0+" },
        } },
      } },
      { "global_stores", "[]struct", "0+", fields = {
        { "source", "struct", "0+", fields = {
          { "name", "string", "0+" },
          { "node_type", "int8", "0+" },
          { "source_topics", "[]string", "0+" },
          { "sink_topic", "string", "0+", nullable = "0+", default = "null" },
          { "stores", "[]string", "0+" },
          { "successors", "[]string", "0+" },
        } },
        { "processor", "struct", "0+", fields = {
          { "name", "string", "0+" },
          { "node_type", "int8", "0+" },
          { "source_topics", "[]string", "0+" },
          { "sink_topic", "string", "0+", nullable = "0+", default = "null" },
          { "stores", "[]string", "0+" },
          { "successors", "[]string", "0+" },
        } },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+", default = "null" },
  },
}
