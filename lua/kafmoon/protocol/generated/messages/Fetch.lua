-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "cluster_id", "string", "12+", nullable = "12+", tag = 0, default = "null", ignorable = true },
    { "replica_id", "int32", "0-14", default = "-1" },
    { "replica_state", "struct", "15+", tag = 1, fields = {
      { "replica_id", "int32", "15+", default = "-1" },
      { "replica_epoch", "int64", "15+", default = "-1" },
    } },
    { "max_wait_ms", "int32", "0+" },
    { "min_bytes", "int32", "0+" },
    { "max_bytes", "int32", "3+", default = "0x7fffffff", ignorable = true },
    { "isolation_level", "int8", "4+", default = "0", ignorable = true },
    { "session_id", "int32", "7+", default = "0", ignorable = true },
    { "session_epoch", "int32", "7+", default = "-1", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "topic", "string", "0-12", ignorable = true },
      { "topic_id", "uuid", "13+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition", "int32", "0+" },
        { "current_leader_epoch", "int32", "9+", default = "-1", ignorable = true },
        { "fetch_offset", "int64", "0+" },
        { "last_fetched_epoch", "int32", "12+", default = "-1" },
        { "log_start_offset", "int64", "5+", default = "-1", ignorable = true },
        { "partition_max_bytes", "int32", "0+" },
        { "replica_directory_id", "uuid", "17+", tag = 0, ignorable = true },
        { "high_watermark", "int64", "18+", tag = 1, default = "9223372036854775807", ignorable = true },
      } },
    } },
    { "forgotten_topics_data", "[]struct", "7+", fields = {
      { "topic", "string", "7-12", ignorable = true },
      { "topic_id", "uuid", "13+", ignorable = true },
      { "partitions", "[]int32", "7+" },
    } },
    { "rack_id", "string", "11+", default = "", ignorable = true },
  },
  response = {
    { "throttle_time_ms", "int32", "1+", ignorable = true },
    { "error_code", "int16", "7+", ignorable = true },
    { "session_id", "int32", "7+", default = "0" },
    { "responses", "[]struct", "0+", fields = {
      { "topic", "string", "0-12", ignorable = true },
      { "topic_id", "uuid", "13+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "high_watermark", "int64", "0+" },
        { "last_stable_offset", "int64", "4+", default = "-1", ignorable = true },
        { "log_start_offset", "int64", "5+", default = "-1", ignorable = true },
        { "diverging_epoch", "struct", "12+", tag = 0, fields = {
          { "epoch", "int32", "12+", default = "-1" },
          { "end_offset", "int64", "12+", default = "-1" },
        } },
        { "current_leader", "struct", "12+", tag = 1, fields = {
          { "leader_id", "int32", "12+", default = "-1" },
          { "leader_epoch", "int32", "12+", default = "-1" },
        } },
        { "snapshot_id", "struct", "12+", tag = 2, fields = {
          { "end_offset", "int64", "0+", default = "-1" },
          { "epoch", "int32", "0+", default = "-1" },
        } },
        { "aborted_transactions", "[]struct", "4+", nullable = "4+", ignorable = true, fields = {
          { "producer_id", "int64", "4+" },
          { "first_offset", "int64", "4+" },
        } },
        { "preferred_read_replica", "int32", "11+", default = "-1" },
        { "records", "records", "0+", nullable = "0+" },
      } },
    } },
    { "node_endpoints", "[]struct", "16+", tag = 0, fields = {
      { "node_id", "int32", "16+" },
      { "host", "string", "16+" },
      { "port", "int32", "16+" },
      { "rack", "string", "16+", nullable = "16+", default = "null" },
    } },
  },
}
