# For Prometheus's rule_files. They expect the scrape job to be named anchorwatch.
groups:
  - name: anchorwatch
    rules:
      - alert: AnchorwatchDown
        expr: up{job="anchorwatch"} == 0 or absent(up{job="anchorwatch"})
        for: 10m
        labels: { severity: critical }
        annotations: { summary: "anchorwatch does not answer, so drift goes unseen." }
      - alert: AnchorwatchWorkspaceUnchecked
        expr: anchorwatch_workspace_failing == 1 or anchorwatch_workspace_stale == 1
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "The checks of {{ $labels.workspace }} are failing or overdue." }
      - alert: AnchorwatchCriticalDrift
        expr: anchorwatch_open_findings{severity="critical"} > 0
        annotations: { summary: "{{ $labels.workspace }} has critical findings." }
      - alert: AnchorwatchChannelStuck
        expr: anchorwatch_pending_deliveries > 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Alerts for {{ $labels.channel }} are not getting through." }
      - alert: AnchorwatchAlertDropped
        expr: increase(anchorwatch_delivery_attempts_total{result="failed"}[1h]) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.channel }} refused an alert for good." }
      - alert: AnchorwatchBacklog
        expr: anchorwatch_unfinished_checks{status="queued"} > 10
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "Checks are queued faster than they run. Raise concurrency, or check less often." }
