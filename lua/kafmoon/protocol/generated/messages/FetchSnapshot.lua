-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "cluster_id", "string", "0+", nullable = "0+", tag = 0, default = "null" },
    { "replica_id", "int32", "0+", default = "-1" },
    { "max_bytes", "int32", "0+", default = "0x7fffffff" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition", "int32", "0+" },
        { "current_leader_epoch", "int32", "0+" },
        { "snapshot_id", "struct", "0+", fields = {
          { "end_offset", "int64", "0+" },
          { "epoch", "int32", "0+" },
        } },
        { "position", "int64", "0+" },
        { "replica_directory_id", "uuid", "1+", tag = 0, ignorable = true },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+", ignorable = true },
    { "error_code", "int16", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "snapshot_id", "struct", "0+", fields = {
          { "end_offset", "int64", "0+" },
          { "epoch", "int32", "0+" },
        } },
        { "current_leader", "struct", "0+", tag = 0, fields = {
          { "leader_id", "int32", "0+" },
          { "leader_epoch", "int32", "0+" },
        } },
        { "size", "int64", "0+" },
        { "position", "int64", "0+" },
        { "unaligned_records", "records", "0+" },
      } },
    } },
    { "node_endpoints", "[]struct", "1+", tag = 0, fields = {
      { "node_id", "int32", "1+" },
      { "host", "string", "1+" },
      { "port", "uint16", "1+" },
    } },
  },
}
