-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "client_instance_id", "uuid", "0+" },
    { "subscription_id", "int32", "0+" },
    { "terminating", "bool", "0+" },
    { "compression_type", "int8", "0+" },
    { "metrics", "bytes", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
  },
}
