# Prometheus alert rules for `wbtrace watch --listen`. They expect a scrape job named wbtrace.
groups:
  - name: wbtrace
    rules:
      # Summed first, because increase() misses the first step of a role that is new.
      - alert: WbtraceIncident
        expr: increase(sum without (role, own) (wbtrace_incidents_total)[5m:]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Clients were held up on {{ $labels.mount }} of {{ $labels.instance }}"
          description: "For the culprit, run: wbtrace incidents /var/lib/wbtrace --since 1h"

      # A checkpoint can sync for longer than this and hurt nobody.
      - alert: WbtraceWaitStuck
        expr: >-
          wbtrace_oldest_wait_seconds > 10
          and sum without (mount, role, own) (irate(wbtrace_held_up_seconds_total[5m])) > 0.5
        labels:
          severity: critical
        annotations:
          summary: "A task on {{ $labels.instance }} has waited {{ $value | humanizeDuration }} for the file system"
          description: "The disk may have stopped answering, or the file system may be frozen. See dmesg."

      - alert: WbtraceSustainedStalls
        expr: sum without (own) (rate(wbtrace_held_up_seconds_total[5m])) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Clients keep being held up on {{ $labels.mount }} of {{ $labels.instance }}"
          description: "For the culprit, run: wbtrace incidents /var/lib/wbtrace --since 1h"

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

      - alert: WbtraceCannotPage
        expr: increase(wbtrace_incident_command_failures_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The --on-incident command failed on {{ $labels.instance }}"
          description: "The reason is in: journalctl -u wbtrace-watch"

      - alert: WbtraceDown
        expr: up{job="wbtrace"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "wbtrace on {{ $labels.instance }} does not answer"
          description: "Stalls may be going unrecorded. See: systemctl status wbtrace-watch"
