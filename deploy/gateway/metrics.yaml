# Adds metrics to the gateway, and hands them to a Prometheus 3.
# PROMETHEUS_ENDPOINT=http://prometheus:9090 otelcol-contrib --config config.yaml --config metrics.yaml
processors:
  # Prometheus refuses delta metrics. A series is forgotten, and starts again from 0, once it has been
  # silent for max_stale. So that must be far longer than OTEL_METRIC_EXPORT_INTERVAL.
  deltatocumulative:
    max_stale: 2h

exporters:
  otlphttp/prometheus:
    endpoint: ${env:PROMETHEUS_ENDPOINT}/api/v1/otlp
    timeout: 60s
    retry_on_failure:
      initial_interval: 1s
      max_elapsed_time: 0s
    # A queue of its own, so that metrics cannot crowd spans out. While it is full, omptel goes on adding up.
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 2000000000

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, deltatocumulative]
      exporters: [otlphttp/prometheus]
