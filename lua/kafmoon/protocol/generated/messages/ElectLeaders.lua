-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "election_type", "int8", "1+" },
    { "topic_partitions", "[]struct", "0+", nullable = "0+", fields = {
      { "topic", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "timeout_ms", "int32", "0+", default = "60000" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "1+" },
    { "replica_election_results", "[]struct", "0+", fields = {
      { "topic", "string", "0+" },
      { "partition_result", "[]struct", "0+", fields = {
        { "partition_id", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "error_message", "string", "0+", nullable = "0+" },
      } },
    } },
  },
}
