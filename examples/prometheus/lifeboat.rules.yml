---
# For a nightly snapshot, a daily audit and a weekly drill. Drop the group of a runbook that you do not schedule.
# Ages are worked out here from timestamps, so a job that no longer runs raises an alert too.
groups:
  - name: lifeboat-snapshot
    rules:
      - alert: LifeboatSnapshotFailed
        expr: lifeboat_snapshot_last_run_success == 0
        labels: {severity: warning}
        annotations:
          summary: "The last snapshot run failed for {{ $labels.cluster_label }}."
      - alert: LifeboatSnapshotOverdue
        expr: time() - lifeboat_snapshot_last_success_timestamp_seconds > 26 * 3600
        labels: {severity: critical}
        annotations:
          summary: "No snapshot run has succeeded for {{ $labels.cluster_label }} in 26 hours."
      - alert: LifeboatSnapshotMetricsMissing
        expr: absent(lifeboat_snapshot_last_run_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Prometheus sees no snapshot metrics. Check lifeboat_metrics_dir and node_exporter.

  - name: lifeboat-audit
    rules:
      - alert: LifeboatAuditFailed
        expr: lifeboat_audit_last_run_success == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster_label }} failed its audit, or could not be reached."
      - alert: LifeboatAuditOverdue
        expr: time() - lifeboat_audit_last_run_timestamp_seconds > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster_label }} has not been audited in 26 hours."
      # Judged as of the audit: it cannot know of a snapshot that was taken after it.
      - alert: LifeboatOffsiteCopyStale
        expr: >-
          lifeboat_audit_last_run_timestamp_seconds - lifeboat_audit_offsite_timestamp_seconds
          > lifeboat_audit_max_age_seconds
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster_label }} has no good, fresh snapshot in S3."
      - alert: LifeboatSnapshotDamaged
        expr: lifeboat_audit_damaged_snapshots > 0
        labels: {severity: warning}
        annotations:
          summary: "Damaged snapshots of {{ $labels.cluster_label }}: {{ $value }}."
      - alert: LifeboatRestoreWouldBeBlocked
        expr: lifeboat_audit_preflight_passed == 0 or lifeboat_audit_snapshot_opens == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster_label }} could not be restored today. Run lifeboat.kube.preflight."
      - alert: LifeboatMemberUnfenced
        expr: lifeboat_audit_unfenced_members > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster_label }} has a former member that is not fenced. Run lifeboat.kube.verify."
      - alert: LifeboatAuditMetricsMissing
        expr: absent(lifeboat_audit_last_run_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Prometheus sees no audit metrics. Check lifeboat_metrics_dir and node_exporter.

  - name: lifeboat-drill
    rules:
      - alert: LifeboatDrillFailed
        expr: lifeboat_drill_last_run_success == 0
        labels: {severity: critical}
        annotations:
          summary: "The last drill failed for {{ $labels.cluster_label }}."
      - alert: LifeboatDrillOverdue
        expr: time() - lifeboat_drill_last_success_timestamp_seconds > 8 * 86400
        labels: {severity: warning}
        annotations:
          summary: "No drill has passed for {{ $labels.cluster_label }} in 8 days."
      - alert: LifeboatDrillMetricsMissing
        expr: absent(lifeboat_drill_last_run_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Prometheus sees no drill metrics. Check lifeboat_metrics_dir and node_exporter.
