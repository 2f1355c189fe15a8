"""The finding codes, and which of them an operator may accept. docs/findings.md explains each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..module_utils._findings import Finding
from ..module_utils._types import Json

# Going on would fail, or would risk two clusters.
NEVER_ACCEPTED = frozenset({
    "api_denied", "api_unreachable", "archive_ambiguous", "archive_corrupt", "archive_differs", "archive_missing",
    "archive_repacked", "archive_too_large", "backup_failed", "backup_resource_set_missing", "backup_storage_invalid",
    "cleanup_controller_running", "cleanup_downstream", "cleanup_leftover", "cleanup_proxied", "cleanup_unreadable",
    "config_invalid", "confirm_stale", "crd_migration_failed", "crd_no_common_version", "crd_webhook_down",
    "data_dir_unusable", "datastore_not_etcd", "distribution_unsupported", "encryption_key_missing",
    "etcd_tool_missing", "fence_impossible", "force_new_cluster", "helm_unusable", "journal_unreadable", "locked",
    "manifest_duplicate", "member_duplicate", "member_running", "member_unaccounted", "member_unexpected",
    "multiple_clusters", "no_cluster", "operation_open", "operator_missing", "rancher_cluster_unknown",
    "rancher_managed", "rancher_plan_failed", "rancher_request_changed", "rancher_role_missing",
    "rancher_snapshot_metadata", "rancher_stalled", "rancher_version", "reset_failed", "reset_unavailable",
    "restore_failed", "rke_config_missing", "rke_failed", "rke_folder_wiped", "rke_state_unusable", "rke_unusable",
    "snapshot_corrupt", "snapshot_missing", "snapshot_too_large", "snapshot_unreadable", "step_failed",
    "audit_no_snapshot", "bundle_failed", "bundle_missing", "bundle_unreadable", "bundle_mismatch", "drill_failed",
    "drill_unavailable", "host_not_blank",
    "token_mismatch", "undo_no_quorum", "undo_unavailable", "variable_invalid",
})  # fmt: skip
ACCEPTABLE = frozenset({
    "agent_not_restarted", "agent_silent", "agent_unreachable", "archive_crd_invalid", "archive_encrypted",
    "archive_incomplete", "archive_unverified", "backup_unencrypted", "backup_without_secrets", "cleanup_api_down",
    "cleanup_backup_schedule", "cleanup_clusters", "cleanup_keep_unknown", "cleanup_no_backup", "cleanup_tls_secrets",
    "cleanup_volumes", "cluster_split", "config_drift", "config_mismatch", "crd_fields_dropped", "crd_none_given",
    "crd_status_patched", "crd_stored_version", "disk_space", "encryption_key_unproven", "etcd_alarm",
    "etcd_unreadable", "host_ignored", "host_unreachable", "host_unreadable", "kubectl_missing", "loss_unknown",
    "member_down", "member_former", "member_left_out", "member_unfenced", "node_gone", "node_new",
    "node_password_stale", "node_replaced", "not_privileged", "operator_not_running", "peer_url_invalid", "pki_expired",
    "pki_mismatch", "pki_missing", "quorum_intact", "quorum_lost", "quota_exceeded", "quota_near", "rancher_agent_down",
    "rancher_busy", "rancher_clusters_pruned", "rancher_paused", "rancher_windows_restarted", "revision_not_bumped",
    "rke_checksum_container", "rke_file_wiped", "rke_host_dropped", "rke_name_suffix", "rke_s3_deletion",
    "rke_shared_folder", "rke_zip_renamed", "s3_bucket_empty", "s3_bucket_missing", "s3_clock_skew", "s3_corrupt",
    "s3_denied", "s3_region", "s3_secret_only", "s3_settings_invalid", "s3_tls", "s3_unreachable",
    "safety_snapshot_failed", "server_url_stale", "snapshot_alarm", "snapshot_ambiguous", "snapshot_copied",
    "snapshot_dir_missing", "snapshot_dir_symlink", "snapshot_foreign", "snapshot_manifest", "snapshot_no_checksum",
    "token_overridden", "variable_unknown", "verify_cache", "verify_canary", "verify_content", "verify_hash",
    "audit_stale", "audit_damaged", "audit_offsite", "audit_preflight", "audit_set_aside", "audit_drill",
    "change_window", "drill_without_api", "retention_failed", "retention_held", "metrics_failed", "host_replaced",
    "drill_partial", "drill_unrecorded", "job_files_lost", "verify_members", "verify_service", "version_skew",
})  # fmt: skip
# These fail a run although its servers are right.
AGENT_CODES = ("agent_not_restarted", "agent_silent")
_ORDER = {"blocker": 0, "warning": 1, "info": 2}


def is_accepted(code: str, host: str, accept: Sequence[str]) -> bool:
    return code in ACCEPTABLE and (code in accept or f"{code}:{host}" in accept)


def settle(findings: Iterable[Finding | Json], accept: Sequence[str]) -> list[Json]:
    """Turn accepted blockers into warnings that say so, drop repeats, and put the worst first."""
    settled: list[Json] = []
    for finding in findings:
        entry: Json = dict(finding)
        if entry["severity"] == "blocker" and is_accepted(entry["code"], entry["host"], accept):
            entry.update(severity="warning", accepted=True)
        if entry not in settled:
            settled.append(entry)
    return sorted(settled, key=lambda entry: _ORDER[entry["severity"]])


def blockers(findings: Iterable[Json]) -> list[Json]:
    return [finding for finding in findings if finding["severity"] == "blocker"]
