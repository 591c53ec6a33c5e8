-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "controller_id", "int32", "0+" },
    { "incarnation_id", "uuid", "0+" },
    { "zk_migration_ready", "bool", "0+" },
    { "listeners", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "host", "string", "0+" },
      { "port", "uint16", "0+" },
      { "security_protocol", "int16", "0+" },
    } },
    { "features", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "min_supported_version", "int16", "0+" },
      { "max_supported_version", "int16", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "error_message", "string", "0+", nullable = "0+" },
  },
}
