-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "broker_id", "int32", "0+" },
    { "broker_epoch", "int64", "0+", default = "-1" },
    { "topics", "[]struct", "0+", fields = {
      { "topic_id", "uuid", "2+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "leader_epoch", "int32", "0+" },
        { "new_isr", "[]int32", "0-2" },
        { "new_isr_with_epochs", "[]struct", "3+", fields = {
          { "broker_id", "int32", "3+" },
          { "broker_epoch", "int64", "3+", default = "-1" },
        } },
        { "leader_recovery_state", "int8", "1+", default = "0" },
        { "partition_epoch", "int32", "0+" },
      } },
    } },
  },
  response = {
    { "throttle_time_ms", "int32", "0+" },
    { "error_code", "int16", "0+" },
    { "topics", "[]struct", "0+", fields = {
      { "topic_id", "uuid", "2+", ignorable = true },
      { "partitions", "[]struct", "0+", fields = {
        { "partition_index", "int32", "0+" },
        { "error_code", "int16", "0+" },
        { "leader_id", "int32", "0+" },
        { "leader_epoch", "int32", "0+" },
        { "isr", "[]int32", "0+" },
        { "leader_recovery_state", "int8", "1+", default = "0", ignorable = true },
        { "partition_epoch", "int32", "0+" },
      } },
    } },
  },
}
