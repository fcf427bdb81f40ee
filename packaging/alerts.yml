# Prometheus alert rules for `wbtrace watch --listen`. They expect a scrape job named wbtrace.
groups:
  - name: wbtrace
    rules:
      - alert: WbtraceLongStall
        expr: >-
          increase(wbtrace_call_duration_seconds_count[5m])
          - ignoring (le) increase(wbtrace_call_duration_seconds_bucket{le=~"1|1\\.0"}[5m]) > 0.5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.call }} took over a second on {{ $labels.instance }}"
          description: "The verdict and the saved trace's name are in: journalctl -u wbtrace-watch"

      - alert: WbtraceWaitStuck
        expr: wbtrace_oldest_wait_seconds > 10
        labels:
          severity: critical
        annotations:
          summary: "A task on {{ $labels.instance }} has waited {{ $value | humanizeDuration }} for the file system"
          description: "The disk may have stopped answering, or the file system may be frozen. See dmesg."

      - alert: WbtraceSustainedStalls
        expr: rate(wbtrace_stall_seconds_total[5m]) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Tasks on {{ $labels.instance }} keep stalling because of {{ $labels.cause }}"
          description: "Save a trace to see the process and file: systemctl kill -s USR1 wbtrace-watch"

      - alert: WbtraceDiskErrors
        expr: increase(wbtrace_disk_errors_total[5m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.disk }} on {{ $labels.instance }} is failing requests"
          description: "After a failed write, a later fsync can succeed although data was lost. See dmesg."

      - alert: WbtraceLosingEvents
        expr: rate(wbtrace_lost_events_total[5m]) > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "wbtrace on {{ $labels.instance }} is losing events"
          description: "The time that they cover is reported as unexplained."

      - alert: WbtraceCannotSave
        expr: increase(wbtrace_trace_save_failures_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "wbtrace on {{ $labels.instance }} could not save a trace"
          description: "The reason is in: journalctl -u wbtrace-watch"

      - alert: WbtraceDown
        expr: up{job="wbtrace"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "wbtrace on {{ $labels.instance }} does not answer"
          description: "Stalls may be going unrecorded. See: systemctl status wbtrace-watch"
