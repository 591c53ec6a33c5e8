-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "member_id", "string", "0+" },
    { "member_epoch", "int32", "0+" },
    { "rack_id", "string", "0+", nullable = "0+", default = "null" },
    { "subscribed_topic_names", "[]string", "0+", nullable = "0+", default = "null" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+", default = "null" },
    { "member_id", "string", "0+", nullable = "0+", default = "null" },
    { "member_epoch", "int32", "0+" },
    { "heartbeat_interval_ms", "int32", "0+" },
    { "assignment", "struct", "0+", nullable = "0+", default = "null", fields = {
      { "topic_partitions", "[]struct", "0+", fields = {
        { "topic_id", "uuid", "0+" },
        { "partitions", "[]int32", "0+" },
      } },
    } },
  },
}
