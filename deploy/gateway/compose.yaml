# BACKEND_ENDPOINT=http://jaeger.example.org:4317 docker compose -f deploy/gateway/compose.yaml up -d
name: omptel-gateway

services:
  gateway:
    image: otel/opentelemetry-collector-contrib:0.139.0
    command: --config /etc/gateway/config.yaml ${PROMETHEUS_ENDPOINT:+--config /etc/gateway/metrics.yaml}
    restart: unless-stopped
    depends_on:
      prepare-queue:
        condition: service_completed_successfully
    environment:
      BACKEND_ENDPOINT: ${BACKEND_ENDPOINT:?set it to the OTLP/gRPC address of Jaeger or Tempo, such as http://jaeger.example.org:4317}
      PROMETHEUS_ENDPOINT: ${PROMETHEUS_ENDPOINT:-}
      QUEUE_BYTES: ${QUEUE_BYTES:-10000000000}
      MEMORY_LIMIT_MIB: ${MEMORY_LIMIT_MIB:-2048}
      # Inside the container only; "ports" decides who can connect.
      OTLP_ADDRESS: 0.0.0.0
      METRICS_ADDRESS: 0.0.0.0
      DATA_DIR: /queue
    ports:
      - ${OTLP_ADDRESS:-127.0.0.1}:${OTLP_GRPC_PORT:-4317}:4317
      - ${OTLP_ADDRESS:-127.0.0.1}:${OTLP_HTTP_PORT:-4318}:4318
      - ${METRICS_ADDRESS:-127.0.0.1}:${METRICS_PORT:-8888}:8888
    volumes:
      - ./config.yaml:/etc/gateway/config.yaml:ro,z
      - ./metrics.yaml:/etc/gateway/metrics.yaml:ro,z
      - queue:/queue

  # A new volume belongs to root, and the collector runs as user 10001.
  prepare-queue:
    image: busybox:1.37
    command: [chown, "10001:10001", /queue]
    volumes:
      - queue:/queue

volumes:
  queue:
