-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "group_id", "string", "0+" },
    { "session_timeout_ms", "int32", "0+" },
    { "rebalance_timeout_ms", "int32", "1+", default = "-1", ignorable = true },
    { "member_id", "string", "0+" },
    { "group_instance_id", "string", "5+", nullable = "5+", default = "null" },
    { "protocol_type", "string", "0+" },
    { "protocols", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "metadata", "bytes", "0+" },
    } },
    { "reason", "string", "8+", nullable = "8+", default = "null", ignorable = true },
  },
  response = {
    { "throttle_time_ms", "int32", "2+", ignorable = true },
    { "error_code", "int16", "0+" },
    { "generation_id", "int32", "0+", default = "-1" },
    { "protocol_type", "string", "7+", nullable = "7+", default = "null", ignorable = true },
    { "protocol_name", "string", "0+", nullable = "7+" },
    { "leader", "string", "0+" },
    { "skip_assignment", "bool", "9+", default = "false" },
    { "member_id", "string", "0+" },
    { "members", "[]struct", "0+", fields = {
      { "member_id", "string", "0+" },
      { "group_instance_id", "string", "5+", nullable = "5+", default = "null", ignorable = true },
      { "metadata", "bytes", "0+" },
    } },
  },
}
