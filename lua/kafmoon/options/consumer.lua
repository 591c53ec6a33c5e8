local MIB = 2 ^ 20

---@type kafmoon.Option[]
return {
  {
    name = "group_id",
    type = "string",
    description = "The group that shares out the partitions and stores the offsets. Without one, "
      .. "a subscription reads every partition.",
  },
  {
    name = "group_protocol",
    type = "string",
    values = { "classic", "consumer" },
    default = "classic",
    description = "`consumer` lets the broker assign (KIP-848), and needs Kafka 4.0.",
  },
  {
    name = "group_instance_id",
    type = "string",
    description = "Makes a static member, which can restart within its session without a "
      .. "rebalance.",
  },
  {
    name = "group_remote_assignor",
    type = "string",
    description = "The broker's assignor under the `consumer` protocol: `uniform` or `range`.",
  },
  {
    name = "partition_assignment_strategy",
    type = "string|table",
    default = "cooperative-sticky,range",
    description = "The classic protocol's assignors, best first: `cooperative-sticky`, `range`, "
      .. "`roundrobin` or your own. A list, or names with commas between them.",
  },
  {
    name = "session_timeout_ms",
    type = "integer",
    default = 45000,
    min = 1,
    description = "A member that is silent for this long loses its partitions. Under the "
      .. "`consumer` protocol the broker has its own setting, which this should match.",
  },
  {
    name = "heartbeat_interval_ms",
    type = "integer",
    default = 1000,
    min = 1,
    description = "The time between classic heartbeats, which bounds how late a rebalance is "
      .. "noticed.",
  },
  {
    name = "max_poll_interval_ms",
    type = "integer",
    default = 300000,
    min = 1,
    description = "A member that asks for no record for this long leaves the group until it does.",
  },
  {
    name = "rebalance_grace_ms",
    type = "integer",
    default = 10000,
    description = "How long a rebalance waits for the record or batch in hand. After that the "
      .. "partition goes, and its next owner gets those records again.",
  },
  {
    name = "enable_auto_commit",
    type = "boolean",
    default = true,
    description = "Commits finished records now and then, before a revocation and on closing.",
  },
  {
    name = "auto_commit_interval_ms",
    type = "integer",
    default = 5000,
    min = 1,
    description = "The time between automatic commits.",
  },
  {
    name = "auto_offset_reset",
    type = "string",
    values = { "earliest", "latest", "none" },
    default = "earliest",
    description = "Where to read when a partition has no offset, or one outside its log. `none` "
      .. "gives an error.",
  },
  {
    name = "isolation_level",
    type = "string",
    values = { "read_committed", "read_uncommitted" },
    default = "read_committed",
    description = "`read_committed` leaves out aborted transactions and waits for open ones.",
  },
  {
    name = "stop_at_end",
    type = "boolean",
    default = false,
    description = "Reads each partition only up to the end that it had when it was assigned, and "
      .. "then ends the loop.",
  },
  {
    name = "max_poll_records",
    type = "integer",
    default = 10000,
    min = 1,
    description = "The most records in a batch from `poll`.",
  },
  {
    name = "fetch_min_bytes",
    type = "integer",
    default = 1,
    min = 1,
    description = "The broker holds a fetch until it has this much, or `fetch_max_wait_ms` passes.",
  },
  {
    name = "fetch_max_wait_ms",
    type = "integer",
    default = 500,
    description = "The longest that the broker holds a fetch.",
  },
  {
    name = "fetch_max_bytes",
    type = "integer",
    default = 4000000,
    min = 1,
    description = "The most to ask of a broker at once. A larger first batch still comes whole.",
  },
  {
    name = "max_partition_fetch_bytes",
    type = "integer",
    default = 2 * MIB,
    min = 1,
    description = "The same for each partition.",
  },
  {
    name = "prefetch_max_bytes",
    type = "integer",
    default = 64 * MIB,
    min = 1,
    description = "The most that is fetched ahead of the script, over all brokers.",
  },
  {
    name = "max_decompressed_bytes",
    type = "integer",
    default = 128 * MIB,
    min = 1,
    max = 512 * MIB,
    description = "A record batch that expands past this is refused with `BATCH_TOO_LARGE`.",
  },
  {
    name = "retry",
    type = "function",
    description = "The retry policy for fetching and finding offsets. When it gives up, `poll` "
      .. "returns the error. The default never gives up.",
  },
  {
    name = "on_assign",
    type = "function",
    description = "Called with the partitions gained and the consumer, before any is read.",
  },
  {
    name = "on_revoke",
    type = "function",
    description = "Called with the partitions being given up and the consumer, while a commit "
      .. "still counts.",
  },
  {
    name = "on_lost",
    type = "function",
    description = "Called with the partitions that others may already own, the consumer and the "
      .. "reason.",
  },
}
