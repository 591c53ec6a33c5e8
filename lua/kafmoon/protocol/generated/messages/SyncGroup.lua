-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "generation_id", "int32", "0+" },
    { "member_id", "string", "0+" },
    { "group_instance_id", "string", "3+", nullable = "3+", default = "null" },
    { "protocol_type", "string", "5+", nullable = "5+", default = "null", ignorable = true },
    { "protocol_name", "string", "5+", nullable = "5+", default = "null", ignorable = true },
    { "assignments", "[]struct", "0+", fields = {
      { "member_id", "string", "0+" },
      { "assignment", "bytes", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "1+", ignorable = true },
    { "error_code", "int16", "0+" },
    { "protocol_type", "string", "5+", nullable = "5+", default = "null", ignorable = true },
    { "protocol_name", "string", "5+", nullable = "5+", default = "null", ignorable = true },
    { "assignment", "bytes", "0+" },
  },
}
