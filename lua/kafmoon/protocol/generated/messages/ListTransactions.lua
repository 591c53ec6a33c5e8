-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "state_filters", "[]string", "0+" },
    { "producer_id_filters", "[]int64", "0+" },
    { "duration_filter", "int64", "1+", default = "-1" },
    { "transactional_id_pattern", "string", "2+", nullable = "2+", default = "null" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "unknown_state_filters", "[]string", "0+" },
    { "transaction_states", "[]struct", "0+", fields = {
      { "transactional_id", "string", "0+" },
      { "producer_id", "int64", "0+" },
      { "transaction_state", "string", "0+" },
    } },
  },
}
