# For `promtool test rules`.
rule_files: [../config/monitoring/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'anchorwatch_workspace_failing{workspace="dns"}', values: "1+0x90" }
      - { series: 'anchorwatch_workspace_failing{workspace="blip"}', values: "0+0x50 1+0x5 0+0x30" }
    alert_rule_test:
      - alertname: AnchorwatchWorkspaceUnchecked
        eval_time: 70m
        exp_alerts:
          - exp_labels: { workspace: dns, severity: warning }
            exp_annotations: { summary: "The checks of dns are failing or overdue." }
      - alertname: AnchorwatchDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: anchorwatch, severity: critical }
            exp_annotations: { summary: "anchorwatch does not answer, so drift goes unseen." }
