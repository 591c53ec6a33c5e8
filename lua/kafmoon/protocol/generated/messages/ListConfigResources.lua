-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "resource_types", "[]int8", "1+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "config_resources", "[]struct", "0+", fields = {
      { "resource_name", "string", "0+" },
      { "resource_type", "int8", "1+", default = "16", ignorable = true },
    } },
  },
}
