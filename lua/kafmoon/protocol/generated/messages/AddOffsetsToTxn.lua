-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "transactional_id", "string", "0+" },
    { "producer_id", "int64", "0+" },
    { "producer_epoch", "int16", "0+" },
    { "group_id", "string", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
  },
}
