-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "markers", "[]struct", "0+", fields = {
      { "producer_id", "int64", "0+" },
      { "producer_epoch", "int16", "0+" },
      { "transaction_result", "bool", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "name", "string", "0+" },
        { "partition_indexes", "[]int32", "0+" },
      } },
      { "coordinator_epoch", "int32", "0+" },
      { "transaction_version", "int8", "2+", default = "0", ignorable = true },
    } },
  },
  response = {
    { "markers", "[]struct", "0+", fields = {
      { "producer_id", "int64", "0+" },
      { "topics", "[]struct", "0+", fields = {
        { "name", "string", "0+" },
        { "partitions", "[]struct", "0+", fields = {
          { "partition_index", "int32", "0+" },
          { "error_code", "int16", "0+" },
        } },
      } },
    } },
  },
}
