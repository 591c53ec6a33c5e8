-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "hmac", "bytes", "0+" },
    { "expiry_time_period_ms", "int64", "0+" },
  },
  response = {
    { "error_code", "int16", "0+" },
    { "expiry_timestamp_ms", "int64", "0+" },
    { "throttle_time_ms", "int32", "0+" },
  },
}
