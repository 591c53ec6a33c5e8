-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "controller_id", "int32", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+" },
  },
}
