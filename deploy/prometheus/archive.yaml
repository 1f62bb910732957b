# A second Prometheus, which keeps only what the first one's rules have summed up. Each rank's own
# sites are nearly all of the data, and the first one drops them after half a day.
scrape_configs:
  - job_name: omptel
    scrape_interval: 2m
    scrape_timeout: 1m
    metrics_path: /federate
    honor_labels: true
    params:
      match[]: ['{__name__=~"(site|run|rank):.+"}']
    static_configs:
      - targets: [prometheus:9090]
