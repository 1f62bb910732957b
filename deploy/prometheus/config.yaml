# Prometheus 3 as the gateway's back end for metrics. compose.yaml has the flags that it needs.
global:
  evaluation_interval: 2m

rule_files: [rules.yaml]

otlp:
  promote_resource_attributes: [omptel.run.id, omptel.run.service, mpi.rank, hpc.job.id, process.owner]
  # One series for each histogram, not for each bucket. The rules rely on it.
  convert_histograms_to_nhcb: true

storage:
  tsdb:
    # The gateway forwards several requests at once, and late after an outage.
    out_of_order_time_window: 2h
