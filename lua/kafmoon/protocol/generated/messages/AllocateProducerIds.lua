-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "broker_id", "int32", "0+" },
    { "broker_epoch", "int64", "0+", default = "-1" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "producer_id_start", "int64", "0+" },
    { "producer_id_len", "int32", "0+" },
  },
}
