-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "request_data", "bytes", "0+" },
    { "request_principal", "bytes", "0+", nullable = "0+" },
    { "client_host_address", "bytes", "0+" },
  },
  response = {
    { "response_data", "bytes", "0+", nullable = "0+", default = "null" },
    { "error_code", "int16", "0+" },
  },
}
