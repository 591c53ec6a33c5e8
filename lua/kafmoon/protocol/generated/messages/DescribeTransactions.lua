-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "transactional_ids", "[]string", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "transaction_states", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "transactional_id", "string", "0+" },
      { "transaction_state", "string", "0+" },
      { "transaction_timeout_ms", "int32", "0+" },
      { "transaction_start_time_ms", "int64", "0+" },
      { "producer_id", "int64", "0+" },
      { "producer_epoch", "int16", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "topic", "string", "0+" },
        { "partitions", "[]int32", "0+" },
      } },
    } },
  },
}
