-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partition_indexes", "[]int32", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "error_message", "string", "0+", nullable = "0+", default = "null" },
        { "active_producers", "[]struct", "0+", fields = {
          { "producer_id", "int64", "0+" },
          { "producer_epoch", "int32", "0+" },
          { "last_sequence", "int32", "0+", default = "-1" },
          { "last_timestamp", "int64", "0+", default = "-1" },
          { "coordinator_epoch", "int32", "0+" },
          { "current_txn_start_offset", "int64", "0+", default = "-1" },
        } },
      } },
    } },
  },
}
