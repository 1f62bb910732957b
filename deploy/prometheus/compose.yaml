# JAEGER_URL=http://jaeger.example.org:16686 docker compose -f deploy/prometheus/compose.yaml up -d,
# then open http://localhost:3000/d/omptel
name: omptel-prometheus

services:
  prometheus:
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/prometheus/config.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=${RECENT_RETENTION:-12h}
      - --web.enable-otlp-receiver
      # With a zero at each series' start, rates include a job's first interval.
      - --enable-feature=exemplar-storage,created-timestamp-zero-ingestion
    restart: unless-stopped
    ports:
      - ${OTLP_ADDRESS:-127.0.0.1}:${PROMETHEUS_PORT:-9090}:9090
    volumes:
      - ./config.yaml:/etc/prometheus/config.yaml:ro,z
      - ./rules.yaml:/etc/prometheus/rules.yaml:ro,z
      - metrics:/prometheus

  archive:
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/prometheus/archive.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=${RETENTION:-168h}
    restart: unless-stopped
    volumes:
      - ./archive.yaml:/etc/prometheus/archive.yaml:ro,z
      - archive:/prometheus

  grafana:
    image: grafana/grafana:12.3.0
    restart: unless-stopped
    depends_on: [prometheus, archive]
    environment:
      JAEGER_URL: ${JAEGER_URL:-http://localhost:16686}
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports:
      - ${UI_ADDRESS:-127.0.0.1}:${UI_PORT:-3000}:3000
    volumes:
      - ./datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro,z
      - ./provider.yaml:/etc/grafana/provisioning/dashboards/omptel.yaml:ro,z
      - ./dashboard.json:/etc/grafana/dashboards/omptel.json:ro,z

volumes:
  metrics:
  archive:
