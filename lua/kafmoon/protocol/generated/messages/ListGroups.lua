-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "states_filter", "[]string", "4+" },
    { "types_filter", "[]string", "5+" },
  },
  response = {
    { "throttle_time_ms", "int32", "1+", ignorable = true },
    { "error_code", "int16", "0+" },
    { "groups", "[]struct", "0+", fields = {
      { "group_id", "string", "0+" },
      { "protocol_type", "string", "0+" },
      { "group_state", "string", "4+", ignorable = true },
      { "group_type", "string", "5+", ignorable = true },
    } },
  },
}
