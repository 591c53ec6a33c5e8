-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "resources", "[]struct", "0+", fields = {
      { "resource_type", "int8", "0+" },
      { "resource_name", "string", "0+" },
      { "configs", "[]struct", "0+", fields = {
        { "name", "string", "0+" },
        { "value", "string", "0+", nullable = "0+" },
      } },
    } },
    { "validate_only", "bool", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "responses", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+" },
      { "resource_type", "int8", "0+" },
      { "resource_name", "string", "0+" },
    } },
  },
}
