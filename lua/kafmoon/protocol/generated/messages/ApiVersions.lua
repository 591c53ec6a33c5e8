-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "client_software_name", "string", "3+", ignorable = true },
    { "client_software_version", "string", "3+", ignorable = true },
    { "cluster_id", "string", "5+", nullable = "5+", default = "null", ignorable = true },
    { "node_id", "int32", "5+", default = "-1", ignorable = true },
  },
  response = {
    { "error_code", "int16", "0+" },
    { "api_keys", "[]struct", "0+", fields = {
      { "api_key", "int16", "0+" },
      { "min_version", "int16", "0+" },
      { "max_version", "int16", "0+" },
    } },
    { "throttle_time_ms", "int32", "1+", ignorable = true },
    { "supported_features", "[]struct", "3+", tag = 0, ignorable = true, fields = {
      { "name", "string", "3+" },
      { "min_version", "int16", "3+" },
      { "max_version", "int16", "3+" },
    } },
    { "finalized_features_epoch", "int64", "3+", tag = 1, default = "-1", ignorable = true },
    { "finalized_features", "[]struct", "3+", tag = 2, ignorable = true, fields = {
      { "name", "string", "3+" },
      { "max_version_level", "int16", "3+" },
      { "min_version_level", "int16", "3+" },
    } },
    { "zk_migration_ready", "bool", "3+", tag = 3, default = "false", ignorable = true },
  },
}
