-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "offset", "int64", "0+" },
      } },
    } },
    { "timeout_ms", "int32", "0+" },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "name", "string", "0+" },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "low_watermark", "int64", "0+" },
        { "error_code", "int16", "0+" },
      } },
    } },
  },
}
