-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "entries", "[]struct", "0+", fields = {
      { "entity", "[]struct", "0+", fields = {
        { "entity_type", "string", "0+" },
        { "entity_name", "string", "0+", nullable = "0+" },
      } },
      { "ops", "[]struct", "0+", fields = {
        { "key", "string", "0+" },
        { "value", "float64", "0+" },
        { "remove", "bool", "0+" },
      } },
    } },
    { "validate_only", "bool", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "entries", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+" },
      { "entity", "[]struct", "0+", fields = {
        { "entity_type", "string", "0+" },
        { "entity_name", "string", "0+", nullable = "0+" },
      } },
    } },
  },
}
