-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  ConsumerProtocolAssignment = { versions = "0-3", flexible = "none", fields = {
    { "assigned_partitions", "[]struct", "0+", fields = {
      { "topic", "string", "0+" },
      { "partitions", "[]int32", "0+" },
    } },
    { "user_data", "bytes", "0+", nullable = "0+", default = "null" },
  } },
  ConsumerProtocolSubscription = { versions = "0-3", flexible = "none", fields = {
    { "topics", "[]string", "0+" },
    { "user_data", "bytes", "0+", nullable = "0+", default = "null" },
    { "owned_partitions", "[]struct", "1+", ignorable = true, fields = {
      { "topic", "string", "1+" },
      { "partitions", "[]int32", "1+" },
    } },
    { "generation_id", "int32", "2+", default = "-1", ignorable = true },
    { "rack_id", "string", "3+", nullable = "3+", default = "null", ignorable = true },
  } },
  RequestHeader = { versions = "1-2", flexible = "2+", fields = {
    { "request_api_key", "int16", "0+" },
    { "request_api_version", "int16", "0+" },
    { "correlation_id", "int32", "0+" },
    { "client_id", "string", "1+", nullable = "1+", flexible = "none" },
  } },
  ResponseHeader = { versions = "0-1", flexible = "1+", fields = {
    { "correlation_id", "int32", "0+" },
  } },
}
