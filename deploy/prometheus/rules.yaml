# The windows suit an OTEL_METRIC_EXPORT_INTERVAL of up to five minutes.
groups:
  - name: omptel sites
    # Totals since the start, over the ranks that have reported lately.
    rules:
      - record: site:omp_operation_seconds:sum
        expr: sum without (instance, mpi_rank) (histogram_sum(last_over_time(omp_operation_duration_seconds[15m])))
      - record: site:omp_operations:sum
        expr: sum without (instance, mpi_rank) (histogram_count(last_over_time(omp_operation_duration_seconds[15m])))
      - record: site:omp_operation_io_bytes:sum
        expr: sum without (instance, mpi_rank) (last_over_time(omp_operation_io_bytes_total[15m]))
      - record: site:mpi_operation_seconds:sum
        expr: sum without (instance, mpi_rank) (histogram_sum(last_over_time(mpi_operation_duration_seconds[15m])))
      - record: site:mpi_operations:sum
        expr: sum without (instance, mpi_rank) (histogram_count(last_over_time(mpi_operation_duration_seconds[15m])))
      - record: site:mpi_operation_io_bytes:sum
        expr: sum without (instance, mpi_rank) (last_over_time(mpi_operation_io_bytes_total[15m]))

  - name: omptel runs
    rules:
      # Every process sends this series, even at 0.
      - record: run:omptel_processes:count
        expr: count without (instance, mpi_rank, omptel_lost_cause) (last_over_time(omptel_lost_total{omptel_lost_cause="spans"}[15m]))
      - record: run:omptel_step_seconds:mean15m
        expr: |
          sum without (instance, mpi_rank) (histogram_sum(rate(omptel_step_duration_seconds[15m])))
          / (sum without (instance, mpi_rank) (histogram_count(rate(omptel_step_duration_seconds[15m]))) > 0)
      - record: run:omptel_lost:increase15m
        expr: sum without (instance, mpi_rank) (increase(omptel_lost_total[15m]))
      - record: run:omp_device_memory_bytes:max
        expr: max without (instance, mpi_rank) (last_over_time(omp_device_memory_usage_bytes[15m]))
      - record: rank:mpi_seconds:rate15m
        expr: |
          sum by (job, omptel_run_id, hpc_job_id, process_owner, mpi_rank, instance)
            (histogram_sum(rate(mpi_operation_duration_seconds[15m])))
      - record: rank:omp_target_seconds:rate15m
        expr: |
          sum by (job, omptel_run_id, hpc_job_id, process_owner, mpi_rank, instance)
            (histogram_sum(rate(omp_operation_duration_seconds{omp_operation=~"target.*"}[15m])))

      - alert: OmptelStepSlowedDown
        expr: |
          run:omptel_step_seconds:mean15m
          / quantile_over_time(0.5, run:omptel_step_seconds:mean15m[6h] offset 30m) > 1.3
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: 'Steps of {{ $labels.job }} take {{ printf "%.1f" $value }} times as long as earlier in the run'

      # The others wait for a slow rank inside MPI, so it is the one that spends least time there.
      - alert: OmptelRankLags
        expr: |
          quantile without (instance, mpi_rank) (0.5, rank:mpi_seconds:rate15m)
          - ignoring (instance, mpi_rank) group_right rank:mpi_seconds:rate15m > 0.2
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: 'Rank {{ $labels.mpi_rank }} of {{ $labels.job }} keeps the others waiting {{ $value | humanizePercentage }} of the time'

      # Each hour's lowest value leaves out the buffers that come and go.
      - alert: OmptelDeviceMemoryGrows
        expr: |
          min_over_time(omp_device_memory_usage_bytes[1h]) > 1.001 * min_over_time(omp_device_memory_usage_bytes[1h] offset 1h)
          and
          min_over_time(omp_device_memory_usage_bytes[1h] offset 1h) > 1.001 * min_over_time(omp_device_memory_usage_bytes[1h] offset 2h)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: 'The memory that {{ $labels.job }} holds on device {{ $labels.omp_device_num }} has grown for three hours'

      - alert: OmptelDataLost
        expr: run:omptel_lost:increase15m > 0
        labels: {severity: warning}
        annotations:
          summary: 'omptel has lost {{ $labels.omptel_lost_cause }} of {{ $labels.job }}'
