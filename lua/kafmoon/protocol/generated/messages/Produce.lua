-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "transactional_id", "string", "3+", nullable = "3+", default = "null" },
    { "acks", "int16", "0+" },
    { "timeout_ms", "int32", "0+" },
    { "topic_data", "[]struct", "0+", fields = {
      { "name", "string", "0-12", ignorable = true },
      { "topic_id", "uuid", "13+", ignorable = true },
      { "partition_data", "[]struct", "0+", fields = {
        { "index", "int32", "0+" },
        { "records", "records", "0+", nullable = "0+" },
      } },
    } },
  },
  response = {
    { "responses", "[]struct", "0+", fields = {
      { "name", "string", "0-12", ignorable = true },
      { "topic_id", "uuid", "13+", ignorable = true },
      { "partition_responses", "[]struct", "0+", fields = {
        { "index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "base_offset", "int64", "0+" },
        { "log_append_time_ms", "int64", "2+", default = "-1", ignorable = true },
        { "log_start_offset", "int64", "5+", default = "-1", ignorable = true },
        { "record_errors", "[]struct", "8+", ignorable = true, fields = {
          { "batch_index", "int32", "8+" },
          { "batch_index_error_message", "string", "8+", nullable = "8+", default = "null" },
        } },
        { "error_message", "string", "8+", nullable = "8+", default = "null", ignorable = true },
        { "current_leader", "struct", "10+", tag = 0, fields = {
          { "leader_id", "int32", "10+", default = "-1" },
          { "leader_epoch", "int32", "10+", default = "-1" },
        } },
      } },
    } },
    { "throttle_time_ms", "int32", "1+", default = "0", ignorable = true },
    { "node_endpoints", "[]struct", "10+", tag = 0, fields = {
      { "node_id", "int32", "10+" },
      { "host", "string", "10+" },
      { "port", "int32", "10+" },
      { "rack", "string", "10+", nullable = "10+", default = "null" },
    } },
  },
}
