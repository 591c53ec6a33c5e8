-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "cluster_id", "string", "0+", nullable = "0+" },
    { "current_leader_epoch", "int32", "0+" },
    { "voter_id", "int32", "0+" },
    { "voter_directory_id", "uuid", "0+" },
    { "listeners", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "host", "string", "0+" },
      { "port", "uint16", "0+" },
    } },
    { "kraft_version_feature", "struct", "0+", fields = {
      { "min_supported_version", "int16", "0+" },
      { "max_supported_version", "int16", "0+" },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "current_leader", "struct", "0+", tag = 0, fields = {
      { "leader_id", "int32", "0+", default = "-1" },
      { "leader_epoch", "int32", "0+", default = "-1" },
      { "host", "string", "0+" },
      { "port", "int32", "0+" },
    } },
  },
}
