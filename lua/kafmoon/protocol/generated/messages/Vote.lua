-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "cluster_id", "string", "0+", nullable = "0+", default = "null" },
    { "voter_id", "int32", "1+", default = "-1", ignorable = true },
    { "topics", "[]struct", "0+", fields = {
      { "topic_name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "replica_epoch", "int32", "0+" },
        { "replica_id", "int32", "0+" },
        { "replica_directory_id", "uuid", "1+", ignorable = true },
        { "voter_directory_id", "uuid", "1+", ignorable = true },
        { "last_offset_epoch", "int32", "0+" },
        { "last_offset", "int64", "0+" },
        { "pre_vote", "bool", "2+" },
      } },
    } },
  },
  response = {
    { "error_code", "int16", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "topic_name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "leader_id", "int32", "0+" },
        { "leader_epoch", "int32", "0+" },
        { "vote_granted", "bool", "0+" },
      } },
    } },
    { "node_endpoints", "[]struct", "1+", tag = 0, fields = {
      { "node_id", "int32", "1+" },
      { "host", "string", "1+" },
      { "port", "uint16", "1+" },
    } },
  },
}
