-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0-7" },
    { "topics", "[]struct", "0-7", nullable = "2-7", fields = {
      { "name", "string", "0-7" },
      { "partition_indexes", "[]int32", "0-7" },
    } },
    { "groups", "[]struct", "8+", fields = {
      { "group_id", "string", "8+" },
      { "member_id", "string", "9+", nullable = "9+", default = "null", ignorable = true },
      { "member_epoch", "int32", "9+", default = "-1", ignorable = true },
      { "topics", "[]struct", "8+", nullable = "8+", fields = {
        { "name", "string", "8-9", ignorable = true },
        { "topic_id", "uuid", "10+", ignorable = true },
        { "partition_indexes", "[]int32", "8+" },
      } },
    } },
    { "require_stable", "bool", "7+", default = "false" },
  },
  response = {
    { "throttle_time_ms", "int32", "3+", ignorable = true },
    { "topics", "[]struct", "0-7", fields = {
      { "name", "string", "0-7" },
      { "partitions", "[]struct", "0-7", fields = {
        { "partition_index", "int32", "0-7" },
        { "committed_offset", "int64", "0-7" },
        { "committed_leader_epoch", "int32", "5-7", default = "-1", ignorable = true },
        { "metadata", "string", "0-7", nullable = "0-7" },
        { "error_code", "int16", "0-7" },
      } },
    } },
    { "error_code", "int16", "2-7", default = "0", ignorable = true },
    { "groups", "[]struct", "8+", fields = {
      { "group_id", "string", "8+" },
      { "topics", "[]struct", "8+", fields = {
        { "name", "string", "8-9", ignorable = true },
        { "topic_id", "uuid", "10+", ignorable = true },
        { "partitions", "[]struct", "8+", fields = {
          { "partition_index", "int32", "8+" },
          { "committed_offset", "int64", "8+" },
          { "committed_leader_epoch", "int32", "8+", default = "-1", ignorable = true },
          { "metadata", "string", "8+", nullable = "8+" },
          { "error_code", "int16", "8+" },
        } },
      } },
      { "error_code", "int16", "8+", default = "0" },
    } },
  },
}
