# docker compose -f deploy/jaeger/compose.yaml up -d, then open http://localhost:16686
name: omptel-jaeger

services:
  jaeger:
    image: jaegertracing/jaeger:2.12.0
    command: [--config, /etc/jaeger/config.yaml]
    restart: unless-stopped
    environment:
      # Inside the container only; "ports" decides who can connect.
      OTLP_ADDRESS: 0.0.0.0
      UI_ADDRESS: 0.0.0.0
      UI_CONFIG: /etc/jaeger/ui.json
      DATA_DIR: /tmp/jaeger
      RETENTION: ${RETENTION:-168h}
    ports:
      - ${OTLP_ADDRESS:-127.0.0.1}:${OTLP_GRPC_PORT:-4317}:4317
      - ${OTLP_ADDRESS:-127.0.0.1}:${OTLP_HTTP_PORT:-4318}:4318
      - ${UI_ADDRESS:-127.0.0.1}:${UI_PORT:-16686}:16686
    volumes:
      - ./config.yaml:/etc/jaeger/config.yaml:ro,z
      - ./ui.json:/etc/jaeger/ui.json:ro,z
      # The image's user can write only to /tmp, and a new volume takes over that folder's mode.
      - traces:/tmp

volumes:
  traces:
