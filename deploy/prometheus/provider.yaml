apiVersion: 1

providers:
  - name: omptel
    type: file
    options:
      path: /etc/grafana/dashboards
