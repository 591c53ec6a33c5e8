-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", fields = {
      { "topic_name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
      } },
    } },
  },
  response = {
    { "error_code", "int16", "0+" },
    { "error_message", "string", "2+", nullable = "2+", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "topic_name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "error_message", "string", "2+", nullable = "2+", ignorable = true },
        { "leader_id", "int32", "0+" },
        { "leader_epoch", "int32", "0+" },
        { "high_watermark", "int64", "0+" },
        { "current_voters", "[]struct", "0+", fields = {
          { "replica_id", "int32", "0+" },
          { "replica_directory_id", "uuid", "2+" },
          { "log_end_offset", "int64", "0+" },
          { "last_fetch_timestamp", "int64", "1+", default = "-1", ignorable = true },
          { "last_caught_up_timestamp", "int64", "1+", default = "-1", ignorable = true },
        } },
        { "observers", "[]struct", "0+", fields = {
          { "replica_id", "int32", "0+" },
          { "replica_directory_id", "uuid", "2+" },
          { "log_end_offset", "int64", "0+" },
          { "last_fetch_timestamp", "int64", "1+", default = "-1", ignorable = true },
          { "last_caught_up_timestamp", "int64", "1+", default = "-1", ignorable = true },
        } },
      } },
    } },
    { "nodes", "[]struct", "2+", fields = {
      { "node_id", "int32", "2+" },
      { "listeners", "[]struct", "2+", fields = {
        { "name", "string", "2+" },
        { "host", "string", "2+" },
        { "port", "uint16", "2+" },
      } },
    } },
  },
}
