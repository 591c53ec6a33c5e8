---@type kafmoon.Option[]
return {
  {
    name = "acks",
    type = "integer|string",
    values = { "all", -1, 0, 1 },
    default = "all",
    description = "Who must have a record before it counts as delivered: `all` in-sync replicas "
      .. "(also `-1`), the leader (`1`) or nobody (`0`).",
  },
  {
    name = "enable_idempotence",
    type = "boolean",
    description = "Keeps retries from writing a record twice. On unless `acks` is 0 or 1.",
  },
  {
    name = "linger_ms",
    type = "number",
    default = 5,
    description = "The longest that `send` holds a record back to fill a batch.",
  },
  {
    name = "batch_size",
    type = "integer",
    default = 1000000,
    max = 2 ^ 30,
    description = "The bytes that a batch may grow to, before compression. A larger record "
      .. "travels alone.",
  },
  {
    name = "max_request_size",
    type = "integer",
    default = 1048576,
    min = 128,
    max = 2 ^ 29,
    description = "The most bytes of batches in one request, and so the largest record.",
  },
  {
    name = "buffer_memory",
    type = "integer",
    default = 33554432,
    min = 1024,
    max = 2 ^ 40,
    description = "The most bytes held for records that are not yet acknowledged.",
  },
  {
    name = "max_block_ms",
    type = "number",
    default = 60000,
    description = "How long `send` waits for room in the buffer before it returns `BUFFER_FULL`.",
  },
  {
    name = "delivery_timeout_ms",
    type = "number",
    default = 120000,
    min = 1,
    description = "How long a record may take from `send` to its acknowledgement, with retries.",
  },
  {
    name = "retries",
    type = "integer",
    description = "The most times that a batch is sent again. By default only "
      .. "`delivery_timeout_ms` limits it.",
  },
  {
    name = "retry",
    type = "function",
    description = "The retry policy for batches. By default, every retriable error is retried "
      .. "after `retry_backoff_ms`, doubling up to `retry_backoff_max_ms`.",
  },
  {
    name = "compression_type",
    type = "string",
    values = { "none", "gzip", "snappy", "lz4", "zstd" },
    default = "none",
    description = "The codec for each batch.",
  },
  {
    name = "compression_gzip_level",
    type = "integer",
    default = -1,
    min = -1,
    max = 9,
    description = "1 to 3, 4 to 6 and 7 to 9 choose ISA-L's levels 1, 2 and 3. -1 is the fastest.",
  },
  {
    name = "compression_lz4_level",
    type = "integer",
    default = 9,
    min = 1,
    max = 17,
    description = "As in Java, 9 is the fast compressor, and any other is a level of LZ4-HC.",
  },
  {
    name = "compression_zstd_level",
    type = "integer",
    default = 3,
    min = -131072,
    max = 22,
    description = "Higher is smaller and slower.",
  },
  {
    name = "partitioner",
    type = "string|function",
    values = { "murmur2", "crc32" },
    default = "murmur2",
    description = "How a key picks its partition: as in Java (`murmur2`), as in librdkafka and "
      .. "lua-resty-kafka (`crc32`), or by `function(key, partition_count, topic)`.",
  },
  {
    name = "metadata_max_idle_ms",
    type = "number",
    default = 300000,
    min = 1,
    description = "A topic that gets no record for this long is forgotten. In nginx, a shared "
      .. "producer with no topic left is closed.",
  },
  {
    name = "on_error",
    type = "function",
    description = "`function(records, err)`, called with records that could not be delivered.",
  },
  {
    name = "transactional_id",
    type = "string",
    description = "Turns transactions on. A new producer with the same id fences the old one.",
  },
  {
    name = "transaction_timeout_ms",
    type = "integer",
    default = 60000,
    min = 1,
    description = "The broker aborts a transaction that stays open for longer.",
  },
}
