apiVersion: 1

datasources:
  - name: Recent
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      exemplarTraceIdDestinations:
        - name: trace_id
          url: ${JAEGER_URL}/trace/$${__value.raw}
          urlDisplayLabel: Open in Jaeger
  - name: Archive
    type: prometheus
    access: proxy
    url: http://archive:9090
