# Each test has a run with a planted fault and its healthy twin. promtool fails on any alert that is not listed.
rule_files: [../../../deploy/prometheus/rules.yaml]
evaluation_interval: 2m

tests:
  - name: after two hours, steps take half as long again
    interval: 5m
    input_series:
      - series: omptel_step_duration_seconds{job="faulty", instance="a", mpi_rank="0"}
        values: '{{count:0 sum:0}}+{{count:300 sum:300}}x24 {{count:7400 sum:7500}}+{{count:200 sum:300}}x12'
      # One slow interval, as for a checkpoint.
      - series: omptel_step_duration_seconds{job="healthy", instance="b", mpi_rank="0"}
        values: '{{count:0 sum:0}}+{{count:300 sum:300}}x29 {{count:8750 sum:9000}}+{{count:300 sum:300}}x8'
    alert_rule_test:
      - {eval_time: 120m, alertname: OmptelStepSlowedDown}
      - eval_time: 164m
        alertname: OmptelStepSlowedDown
        exp_alerts: &slowed
          - exp_labels: {job: faulty, severity: warning}
            exp_annotations: {summary: Steps of faulty take 1.5 times as long as earlier in the run}
      - {eval_time: 180m, alertname: OmptelStepSlowedDown, exp_alerts: *slowed}

  - name: two ranks wait for the third
    interval: 5m
    input_series:
      - {series: 'mpi_operation_duration_seconds{job="faulty", instance="a", mpi_rank="0"}', values: '{{count:0 sum:0}}+{{count:9 sum:150}}x12'}
      - {series: 'mpi_operation_duration_seconds{job="faulty", instance="b", mpi_rank="1"}', values: '{{count:0 sum:0}}+{{count:9 sum:30}}x12'}
      - {series: 'mpi_operation_duration_seconds{job="faulty", instance="c", mpi_rank="2"}', values: '{{count:0 sum:0}}+{{count:9 sum:150}}x12'}
      - {series: 'mpi_operation_duration_seconds{job="healthy", instance="d", mpi_rank="0"}', values: '{{count:0 sum:0}}+{{count:9 sum:150}}x12'}
      - {series: 'mpi_operation_duration_seconds{job="healthy", instance="e", mpi_rank="1"}', values: '{{count:0 sum:0}}+{{count:9 sum:130}}x12'}
      - {series: 'mpi_operation_duration_seconds{job="healthy", instance="f", mpi_rank="2"}', values: '{{count:0 sum:0}}+{{count:9 sum:150}}x12'}
    alert_rule_test:
      - eval_time: 50m
        alertname: OmptelRankLags
        exp_alerts:
          - exp_labels: {job: faulty, instance: b, mpi_rank: "1", severity: warning}
            exp_annotations: {summary: Rank 1 of faulty keeps the others waiting 40% of the time}

  - name: a leak under buffers that come and go
    interval: 30m
    input_series:
      - {series: 'omp_device_memory_usage_bytes{job="faulty", omp_device_num="0"}', values: 100 900 110 910 120 920 130 930 140 940 150 950}
      - {series: 'omp_device_memory_usage_bytes{job="healthy", omp_device_num="0"}', values: 10 500 100 900 100 900 100 900 100 900 100 900}
    alert_rule_test:
      - eval_time: 300m
        alertname: OmptelDeviceMemoryGrows
        exp_alerts:
          - exp_labels: {job: faulty, omp_device_num: "0", severity: warning}
            exp_annotations: {summary: The memory that faulty holds on device 0 has grown for three hours}

  - name: spans are lost once
    interval: 5m
    input_series:
      - {series: 'omptel_lost_total{job="faulty", instance="a", omptel_lost_cause="spans"}', values: 0 0 0 7x8}
      - {series: 'omptel_lost_total{job="healthy", instance="b", omptel_lost_cause="spans"}', values: 0x12}
    alert_rule_test:
      - eval_time: 18m
        alertname: OmptelDataLost
        exp_alerts:
          - exp_labels: {job: faulty, omptel_lost_cause: spans, severity: warning}
            exp_annotations: {summary: omptel has lost spans of faulty}
      - {eval_time: 40m, alertname: OmptelDataLost}
