---
# For `promtool test rules`. Time starts at 0, so a timestamp of 0 is a run at the start.
rule_files: [../../../examples/prometheus/lifeboat.rules.yml]
evaluation_interval: 1h
tests:
  - name: All is well, and then every job stops running
    interval: 1h
    input_series:
      - {series: 'lifeboat_snapshot_last_run_success{cluster_label="a"}', values: '1x200'}
      - {series: 'lifeboat_snapshot_last_run_timestamp_seconds{cluster_label="a"}', values: '0x200'}
      - {series: 'lifeboat_snapshot_last_success_timestamp_seconds{cluster_label="a"}', values: '0x200'}
      - {series: 'lifeboat_audit_last_run_success{cluster_label="a"}', values: '1x200'}
      - {series: 'lifeboat_audit_last_run_timestamp_seconds{cluster_label="a"}', values: '0x200'}
      - {series: 'lifeboat_audit_last_success_timestamp_seconds{cluster_label="a"}', values: '0x200'}
      - {series: 'lifeboat_drill_last_run_success{cluster_label="a"}', values: '1x200'}
      - {series: 'lifeboat_drill_last_run_timestamp_seconds{cluster_label="a"}', values: '0x200'}
      - {series: 'lifeboat_drill_last_success_timestamp_seconds{cluster_label="a"}', values: '0x200'}
      - {series: 'lifeboat_audit_offsite_timestamp_seconds{cluster_label="a"}', values: '-7200x200'}
      - {series: 'lifeboat_audit_max_age_seconds{cluster_label="a"}', values: '93600x200'}
      - {series: 'lifeboat_audit_damaged_snapshots{cluster_label="a"}', values: '0x200'}
      - {series: 'lifeboat_audit_preflight_passed{cluster_label="a"}', values: '1x200'}
      - {series: 'lifeboat_audit_snapshot_opens{cluster_label="a"}', values: '1x200'}
      - {series: 'lifeboat_audit_unfenced_members{cluster_label="a"}', values: '0x200'}
    promql_expr_test:
      - eval_time: 26h
        expr: count by (alertname, cluster_label) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 27h
        expr: count by (alertname, cluster_label) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LifeboatSnapshotOverdue", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatAuditOverdue", cluster_label="a"}', value: 1}
      - eval_time: 192h
        expr: count by (alertname, cluster_label) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LifeboatSnapshotOverdue", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatAuditOverdue", cluster_label="a"}', value: 1}
      - eval_time: 193h
        expr: count by (alertname, cluster_label) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LifeboatSnapshotOverdue", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatAuditOverdue", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatDrillOverdue", cluster_label="a"}', value: 1}

  - name: The jobs run, and find trouble
    interval: 1h
    input_series:
      - {series: 'lifeboat_snapshot_last_run_success{cluster_label="a"}', values: '0x2'}
      - {series: 'lifeboat_snapshot_last_run_timestamp_seconds{cluster_label="a"}', values: '0x2'}
      - {series: 'lifeboat_audit_last_run_success{cluster_label="a"}', values: '0x2'}
      - {series: 'lifeboat_audit_last_run_timestamp_seconds{cluster_label="a"}', values: '0x2'}
      - {series: 'lifeboat_drill_last_run_success{cluster_label="a"}', values: '0x2'}
      - {series: 'lifeboat_drill_last_run_timestamp_seconds{cluster_label="a"}', values: '0x2'}
      - {series: 'lifeboat_audit_offsite_timestamp_seconds{cluster_label="a"}', values: '-93601x2'}
      - {series: 'lifeboat_audit_max_age_seconds{cluster_label="a"}', values: '93600x2'}
      - {series: 'lifeboat_audit_damaged_snapshots{cluster_label="a"}', values: '1x2'}
      - {series: 'lifeboat_audit_preflight_passed{cluster_label="a"}', values: '0x2'}
      - {series: 'lifeboat_audit_unfenced_members{cluster_label="a"}', values: '1x2'}
      - {series: 'lifeboat_audit_snapshot_opens{cluster_label="b"}', values: '0x2'}
    promql_expr_test:
      - eval_time: 2h
        expr: count by (alertname, cluster_label) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LifeboatSnapshotFailed", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatAuditFailed", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatDrillFailed", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatOffsiteCopyStale", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatSnapshotDamaged", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatRestoreWouldBeBlocked", cluster_label="a"}', value: 1}
          - {labels: '{alertname="LifeboatRestoreWouldBeBlocked", cluster_label="b"}', value: 1}
          - {labels: '{alertname="LifeboatMemberUnfenced", cluster_label="a"}', value: 1}

  - name: Nothing reaches Prometheus
    interval: 1h
    promql_expr_test:
      - eval_time: 0h
        expr: count by (alertname, cluster_label) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 1h
        expr: count by (alertname, cluster_label) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LifeboatSnapshotMetricsMissing"}', value: 1}
          - {labels: '{alertname="LifeboatAuditMetricsMissing"}', value: 1}
          - {labels: '{alertname="LifeboatDrillMetricsMissing"}', value: 1}
