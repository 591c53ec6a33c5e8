-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "member_id", "string", "0-2" },
    { "members", "[]struct", "3+", fields = {
      { "member_id", "string", "3+" },
      { "group_instance_id", "string", "3+", nullable = "3+", default = "null" },
      { "reason", "string", "5+", nullable = "5+", default = "null", ignorable = true },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "1+", ignorable = true },
    { "error_code", "int16", "0+" },
    { "members", "[]struct", "3+", fields = {
      { "member_id", "string", "3+" },
      { "group_instance_id", "string", "3+", nullable = "3+" },
      { "error_code", "int16", "3+" },
    } },
  },
}
