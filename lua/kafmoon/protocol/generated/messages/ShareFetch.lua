-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+", nullable = "0+", default = "null" },
    { "member_id", "string", "0+", nullable = "0+" },
    { "share_session_epoch", "int32", "0+" },
    { "max_wait_ms", "int32", "0+" },
    { "min_bytes", "int32", "0+" },
    { "max_bytes", "int32", "0+", default = "0x7fffffff" },
    { "max_records", "int32", "1+" },
    { "batch_size", "int32", "1+" },
    { "share_acquire_mode", "int8", "2+", default = "0", ignorable = true },
    { "is_renew_ack", "bool", "2+", default = "false" },
    { "topics", "[]struct", "0+", fields = {
      { "topic_id", "uuid", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "partition_max_bytes", "int32", "0" },
        { "acknowledgement_batches", "[]struct", "0+", fields = {
          { "first_offset", "int64", "0+" },
          { "last_offset", "int64", "0+" },
          { "acknowledge_types", "[]int8", "0+" },
        } },
      } },
    } },
    { "forgotten_topics_data", "[]struct", "0+", fields = {
      { "topic_id", "uuid", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+", default = "null" },
    { "acquisition_lock_timeout_ms", "int32", "1+" },
    { "responses", "[]struct", "0+", fields = {
      { "topic_id", "uuid", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "error_message", "string", "0+", nullable = "0+", default = "null" },
        { "acknowledge_error_code", "int16", "0+" },
        { "acknowledge_error_message", "string", "0+", nullable = "0+", default = "null" },
        { "current_leader", "struct", "0+", fields = {
          { "leader_id", "int32", "0+" },
          { "leader_epoch", "int32", "0+" },
        } },
        { "records", "records", "0+", nullable = "0" },
        { "acquired_records", "[]struct", "0+", fields = {
          { "first_offset", "int64", "0+" },
          { "last_offset", "int64", "0+" },
          { "delivery_count", "int16", "0+" },
        } },
      } },
    } },
    { "node_endpoints", "[]struct", "0+", fields = {
      { "node_id", "int32", "0+" },
      { "host", "string", "0+" },
      { "port", "int32", "0+" },
      { "rack", "string", "0+", nullable = "0+", default = "null" },
    } },
  },
}
