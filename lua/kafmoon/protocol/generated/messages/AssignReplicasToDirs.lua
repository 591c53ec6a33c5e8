-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "broker_id", "int32", "0+" },
    { "broker_epoch", "int64", "0+", default = "-1" },
    { "directories", "[]struct", "0+", fields = {
      { "id", "uuid", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "topic_id", "uuid", "0+" },
        { "partitions", "[]struct", "0+", fields = {
          { "partition_index", "int32", "0+" },
        } },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "directories", "[]struct", "0+", fields = {
      { "id", "uuid", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "topic_id", "uuid", "0+" },
        { "partitions", "[]struct", "0+", fields = {
          { "partition_index", "int32", "0+" },
          { "error_code", "int16", "0+" },
        } },
      } },
    } },
  },
}
