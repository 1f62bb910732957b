# Jaeger v2 with its traces on the local disk. Without containers: UI_CONFIG=ui.json jaeger --config config.yaml
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_ADDRESS:-127.0.0.1}:${env:OTLP_GRPC_PORT:-4317}
      http:
        endpoint: ${env:OTLP_ADDRESS:-127.0.0.1}:${env:OTLP_HTTP_PORT:-4318}

exporters:
  jaeger_storage_exporter:
    trace_storage: disk

extensions:
  jaeger_storage:
    backends:
      disk:
        badger:
          ephemeral: false
          directories:
            keys: ${env:DATA_DIR:-jaeger-data}/keys
            values: ${env:DATA_DIR:-jaeger-data}/values
          ttl:
            spans: ${env:RETENTION:-168h}
  jaeger_query:
    storage:
      traces: disk
    ui:
      config_file: ${env:UI_CONFIG:-}
    http:
      endpoint: ${env:UI_ADDRESS:-127.0.0.1}:${env:UI_PORT:-16686}
    # The UI does not use the gRPC query API, which cannot be switched off.
    grpc:
      endpoint: 127.0.0.1:0

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    # No batch processor: omptel sends batches, and a span is acknowledged only once it is stored.
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
