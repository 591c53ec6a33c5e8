-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "generation_id", "int32", "0+" },
    { "member_id", "string", "0+" },
    { "group_instance_id", "string", "3+", nullable = "3+", default = "null" },
  },
  response = {
    { "throttle_time_ms", "int32", "1+", ignorable = true },
    { "error_code", "int16", "0+" },
  },
}
