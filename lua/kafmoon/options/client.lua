---@type kafmoon.Option[]
return {
  {
    name = "bootstrap_servers",
    type = "string|table",
    description = 'Brokers to ask about the cluster: `"a:9092,b:9092"` or a list. Required.',
  },
  {
    name = "client_id",
    type = "string",
    default = "kafmoon",
    description = "The name that brokers use in their logs and quotas.",
  },
  {
    name = "client_rack",
    type = "string",
    description = "Where this client is, so that consumers can fetch from a replica nearby.",
  },
  {
    name = "request_timeout_ms",
    type = "integer",
    default = 30000,
    min = 1,
    description = "How long a broker may take to reply before its connection is closed. A request "
      .. "that waits at the broker gets that time on top.",
  },
  {
    name = "default_api_timeout_ms",
    type = "integer",
    default = 60000,
    min = 1,
    description = "The timeout of a call that is given none.",
  },
  {
    name = "retry",
    type = "function",
    description = "The retry policy of raw requests, which are otherwise never sent twice.",
  },
  {
    name = "retry_backoff_ms",
    type = "integer",
    default = 100,
    description = "The first pause of the built-in retries. It doubles each time, within 20%.",
  },
  {
    name = "retry_backoff_max_ms",
    type = "integer",
    default = 1000,
    description = "The longest such pause.",
  },
  {
    name = "reconnect_backoff_ms",
    type = "integer",
    default = 50,
    min = 1,
    description = "The first pause before connecting again. It doubles each time, within 20%. Set "
      .. "alone, it is constant.",
  },
  {
    name = "reconnect_backoff_max_ms",
    type = "integer",
    default = 1000,
    min = 1,
    description = "The longest such pause.",
  },
  {
    name = "socket_connection_setup_timeout_ms",
    type = "integer",
    default = 10000,
    min = 1,
    description = "The time for DNS, TCP, TLS, ApiVersions and SASL together. It doubles after "
      .. "each failure to connect, within 20%.",
  },
  {
    name = "socket_connection_setup_timeout_max_ms",
    type = "integer",
    default = 30000,
    min = 1,
    description = "The most that it grows to.",
  },
  {
    name = "connections_max_idle_ms",
    type = "integer",
    default = 540000,
    min = -1,
    description = "A connection that is unused for this long is closed; -1 keeps it.",
  },
  {
    name = "max_in_flight_requests_per_connection",
    type = "integer",
    default = 5,
    min = 1,
    description = "How many requests may await their replies on one connection.",
  },
  {
    name = "max_queued_requests",
    type = "integer",
    default = 20000,
    min = 1,
    description = "How many more may wait for one connection, for any broker, or for metadata.",
  },
  {
    name = "max_response_bytes",
    type = "integer",
    default = 256 * 1024 * 1024,
    min = 1024,
    description = "A longer reply closes its connection with `PROTOCOL_ERROR`.",
  },
  {
    name = "send_buffer_bytes",
    type = "integer",
    default = -1,
    min = -1,
    description = "The socket's `SO_SNDBUF`; -1 lets the kernel tune it.",
  },
  {
    name = "receive_buffer_bytes",
    type = "integer",
    default = -1,
    min = -1,
    description = "The socket's `SO_RCVBUF`; -1 lets the kernel tune it.",
  },
  {
    name = "dns_servers",
    type = "string",
    description = 'Name servers to use in place of the system\'s: `"10.0.0.2,10.0.0.3:5353"`.',
  },
  {
    name = "metadata_max_age_ms",
    type = "integer",
    default = 300000,
    description = "Metadata that is in use is fetched again at this age.",
  },
  {
    name = "metadata_recovery_rebootstrap_trigger_ms",
    type = "integer",
    default = 300000,
    description = "After failing to get metadata for this long, the client drops its connections "
      .. "and starts again from `bootstrap_servers`.",
  },
  {
    name = "allow_auto_create_topics",
    type = "boolean",
    default = true,
    description = "Whether a producer lets the broker create a missing topic. Nothing else does.",
  },
  {
    name = "max_api_versions",
    type = "table",
    description = "The highest version to use of some APIs, as in `{ Fetch = 12 }`; -1 treats "
      .. "one as missing.",
  },
  {
    name = "exit_timeout_ms",
    type = "integer",
    default = 10000,
    description = "How long a script or an nginx worker that ends without `close` goes on "
      .. "delivering.",
  },
}
