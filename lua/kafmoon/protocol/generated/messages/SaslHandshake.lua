-- Written by `make protocol` from Apache Kafka 4.4.0.
-- stylua: ignore
return {
  request = {
    { "mechanism", "string", "0+" },
  },
  response = {
    { "error_code", "int16", "0+" },
    { "mechanisms", "[]string", "0+" },
  },
}
