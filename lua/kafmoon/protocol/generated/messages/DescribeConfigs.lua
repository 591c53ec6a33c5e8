-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "resources", "[]struct", "0+", fields = {
      { "resource_type", "int8", "0+" },
      { "resource_name", "string", "0+" },
      { "configuration_keys", "[]string", "0+", nullable = "0+" },
    } },
    { "include_synonyms", "bool", "1+", default = "false" },
    { "include_documentation", "bool", "3+", default = "false" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "results", "[]struct", "0+", fields = {
      { "error_code", "int16", "0+" },
      { "error_message", "string", "0+", nullable = "0+" },
      { "resource_type", "int8", "0+" },
      { "resource_name", "string", "0+" },
      { "configs", "[]struct", "0+", fields = {
        { "name", "string", "0+" },
        { "value", "string", "0+", nullable = "0+" },
        { "read_only", "bool", "0+" },
        { "config_source", "int8", "1+", default = "-1", ignorable = true },
        { "is_sensitive", "bool", "0+" },
        { "synonyms", "[]struct", "1+", ignorable = true, fields = {
          { "name", "string", "1+" },
          { "value", "string", "1+", nullable = "0+" },
          { "source", "int8", "1+" },
        } },
        { "config_type", "int8", "3+", default = "0", ignorable = true },
        { "documentation", "string", "3+", nullable = "0+", ignorable = true },
      } },
    } },
  },
}
