-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "timeout_ms", "int32", "0+", default = "60000" },
    { "feature_updates", "[]struct", "0+", fields = {
      { "feature", "string", "0+" },
      { "max_version_level", "int16", "0+" },
      { "allow_downgrade", "bool", "0" },
      { "upgrade_type", "int8", "1+", default = "1" },
    } },
    { "validate_only", "bool", "1+", default = "false" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+" },
    { "results", "[]struct", "0-1", ignorable = true, fields = {
      { "feature", "string", "0+" },
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+" },
    } },
  },
}
