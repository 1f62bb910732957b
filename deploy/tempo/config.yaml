# Tempo as one process, with its traces on the local disk. Its default limits have changed between
# versions, so those that matter to omptel are all set here.
server:
  http_listen_port: 3200

distributor:
  receivers:
    otlp:
      protocols:
        grpc:
          endpoint: 0.0.0.0:4317
        http:
          endpoint: 0.0.0.0:4318
  # C++ function names can be long.
  max_attribute_bytes: 16384
  # Without this, a refusal under load counts as final, and the gateway drops the spans.
  retry_after_on_resource_exhausted: 5s

# Tempo 3 has no compactor block: move the retention before you raise the image's version.
compactor:
  compaction:
    block_retention: ${RETENTION}

storage:
  trace:
    backend: local
    local:
      path: /var/tempo/blocks
    wal:
      path: /var/tempo/wal
      # A search by time misses spans that began longer than this before they arrived; the default is
      # 2 minutes. A process's span arrives when the job ends, and `omptel send` may come days later.
      ingestion_time_range_slack: ${RETENTION}

overrides:
  defaults:
    global:
      # omptel keeps a trace under 5 MB; the rest is room for the application's own tracer.
      max_bytes_per_trace: 10000000
    ingestion:
      # A job's ranks all start at once, each with a burst of spans.
      rate_limit_bytes: 50000000
      burst_size_bytes: 200000000
      max_traces_per_user: 100000

usage_report:
  reporting_enabled: false
