# Alerts on what `lockprof agent --listen` serves. List this file under rule_files in prometheus.yml.
# A rate of waiting is in threads: 1 is as if one thread did nothing but wait.
groups:
  - name: lockprof-locks
    rules:
      # The counters of a stalled service stand still, so only this gauge shows it.
      - alert: LockStalled
        expr: lockprof_longest_wait_in_progress_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: >-
            A thread of {{ $labels.service }} has waited {{ $value | humanizeDuration }} for
            {{ $labels.lock }}.
          description: Run `lockprof top PID` on {{ $labels.instance }} to see who holds it.

      - alert: LockContended
        expr: rate(lockprof_wait_seconds_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.lock }} keeps {{ $value | humanize }} threads of {{ $labels.service }} waiting.
          description: Pull /debug/pprof/mutex?seconds=10 from {{ $labels.instance }} to see why.

      # With `unless`, a lock that had no series before counts too. A service that is new, or
      # whose agent is, does not. A rate over the hour would take the minutes without data for calm.
      - alert: LockContentionRose
        expr: >-
          (rate(lockprof_wait_seconds_total[5m]) > 0.1
            and on (job, instance, service) lockprof_processes offset 15m)
          unless rate(lockprof_wait_seconds_total[5m])
            < 5 * avg_over_time(rate(lockprof_wait_seconds_total[5m])[1h:1m] offset 10m)
        labels: {severity: info}
        annotations:
          summary: Waiting for {{ $labels.lock }} in {{ $labels.service }} is five times the usual.
          description: Pull /debug/pprof/mutex?seconds=10 from {{ $labels.instance }} to see why.

  - name: lockprof-agent
    rules:
      - alert: LockprofOverheadHigh
        expr: >-
          rate(lockprof_overhead_seconds_total[15m]) / rate(lockprof_budget_seconds_total[15m]) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Profiling costs {{ $labels.service }} {{ $value | humanizePercentage }} of its CPU.
          description: Check its settings with `lockprof tune PID` on {{ $labels.instance }}.

      # Raise the bound if --interval is longer than five minutes.
      - alert: LockprofAgentStuck
        expr: time() - lockprof_agent_last_read_timestamp_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} has read no process for ten minutes.

      - alert: LockprofAgentLosesData
        expr: >-
          increase(lockprof_agent_lost_processes_total[15m]) > 0
          or increase(lockprof_agent_dropped_batches_total[15m]) > 0
          or min_over_time(lockprof_agent_unreadable_segments[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The totals of {{ $labels.instance }} may be too low. The agent's log says why.

      - alert: LockprofAgentCannotShip
        expr: >-
          increase(lockprof_agent_send_failures_total[10m]) > 0
          or increase(lockprof_agent_save_failures_total[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.instance }} cannot save or send. Its log says why.
