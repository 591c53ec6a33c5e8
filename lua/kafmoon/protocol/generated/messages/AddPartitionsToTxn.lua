-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "transactions", "[]struct", "4+", fields = {
      { "transactional_id", "string", "4+" },
      { "producer_id", "int64", "4+" },
      { "producer_epoch", "int16", "4+" },
      { "verify_only", "bool", "4+", default = "false" },
      { "topics", "[]struct", "4+", fields = {
        { "name", "string", "0+" },
        { "partitions", "[]int32", "0+" },
      } },
    } },
    { "v3_and_below_transactional_id", "string", "0-3" },
    { "v3_and_below_producer_id", "int64", "0-3" },
    { "v3_and_below_producer_epoch", "int16", "0-3" },
    { "v3_and_below_topics", "[]struct", "0-3", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "4+", ignorable = true },
    { "results_by_transaction", "[]struct", "4+", fields = {
      { "transactional_id", "string", "4+" },
      { "topic_results", "[]struct", "4+", fields = {
        { "name", "string", "0+" },
        { "results_by_partition", "[]struct", "0+", fields = {
          { "partition_index", "int32", "0+" },
          { "partition_error_code", "int16", "0+" },
        } },
      } },
    } },
    { "results_by_topic_v3_and_below", "[]struct", "0-3", fields = {
      { "name", "string", "0+" },
      { "results_by_partition", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "partition_error_code", "int16", "0+" },
      } },
    } },
  },
}
