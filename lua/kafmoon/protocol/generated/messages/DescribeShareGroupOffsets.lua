-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "groups", "[]struct", "0+", fields = {
      { "group_id", "string", "0+" },
      { "topics", "[]struct", "0+", nullable = "0+", fields = {
        { "topic_name", "string", "0+" },
        { "partitions", "[]int32", "0+" },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "groups", "[]struct", "0+", fields = {
      { "group_id", "string", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "topic_name", "string", "0+" },
        { "topic_id", "uuid", "0+" },
        { "partitions", "[]struct", "0+", fields = {
          { "partition_index", "int32", "0+" },
          { "start_offset", "int64", "0+" },
          { "leader_epoch", "int32", "0+" },
          { "lag", "int64", "1+", default = "-1", ignorable = true },
          { "error_code", "int16", "0+" },
          { "error_message", "string", "0+", nullable = "0+", default = "null" },
        } },
      } },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+", default = "null" },
    } },
  },
}
