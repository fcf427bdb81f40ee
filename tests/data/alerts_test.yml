# For `promtool test rules`: each alert fires on its fault, and none on a healthy machine.
rule_files:
  - ../../packaging/alerts.yml

tests:
  - name: healthy, with long checkpoints that hold nobody up
    interval: 1m
    input_series:
      - {series: 'up{job="wbtrace", instance="db"}', values: 1x30}
      - {series: 'wbtrace_call_duration_seconds_count{call="fsync", instance="db"}', values: 0+1000x30}
      - {series: 'wbtrace_call_duration_seconds_bucket{call="fsync", le="1", instance="db"}', values: 0+999x30}
      - {series: 'wbtrace_oldest_wait_seconds{instance="db"}', values: 20x30}
      - {series: 'wbtrace_stall_seconds_total{cause="app_flush", instance="db"}', values: 0+50x30}
      - {series: 'wbtrace_incidents_total{mount="/db", role="backend", own="false", instance="db"}', values: 2x30}
      - {series: 'wbtrace_held_up_seconds_total{mount="/db", role="backend", own="false", instance="db"}', values: 9+1x30}
      - {series: 'wbtrace_incident_command_failures_total{instance="db"}', values: 0x30}
      - {series: 'wbtrace_disk_errors_total{disk="sda", instance="db"}', values: 3x30}
      - {series: 'wbtrace_lost_events_total{instance="db"}', values: 0 0 0 0 50x26}
      - {series: 'wbtrace_trace_save_failures_total{instance="db"}', values: 0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: everything wrong
    interval: 1m
    input_series:
      - {series: 'up{job="wbtrace", instance="other"}', values: 0x30}
      - {series: 'wbtrace_incidents_total{mount="/db", role="none", own="false", instance="db"}', values: 0x30}
      - {series: 'wbtrace_incidents_total{mount="/db", role="startup", own="false", instance="db"}', values: _x29 1 1}
      - {series: 'wbtrace_incident_command_failures_total{instance="db"}', values: 0x29 1}
      - {series: 'wbtrace_oldest_wait_seconds{instance="db"}', values: 0x29 45}
      - {series: 'wbtrace_held_up_seconds_total{mount="/db", role="backend", own="false", instance="db"}', values: 0+90x30}
      - {series: 'wbtrace_disk_errors_total{disk="sda", instance="db"}', values: 0x29 1}
      - {series: 'wbtrace_lost_events_total{instance="db"}', values: 0+10x30}
      - {series: 'wbtrace_trace_save_failures_total{instance="db"}', values: 0x10 1x19}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WbtraceIncident"}', value: 1}
          - {labels: '{alertname="WbtraceCannotPage"}', value: 1}
          - {labels: '{alertname="WbtraceWaitStuck"}', value: 1}
          - {labels: '{alertname="WbtraceSustainedStalls"}', value: 1}
          - {labels: '{alertname="WbtraceDiskErrors"}', value: 1}
          - {labels: '{alertname="WbtraceLosingEvents"}', value: 1}
          - {labels: '{alertname="WbtraceCannotSave"}', value: 1}
          - {labels: '{alertname="WbtraceDown"}', value: 1}
