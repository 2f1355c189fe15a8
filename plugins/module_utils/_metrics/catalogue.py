"""The metrics, which are public. All are gauges, named `lifeboat_RUNBOOK_` and a key below.

No two runbooks share a name, so their files never disagree about a series or its help, whichever releases wrote them.
"""

from __future__ import annotations

_EVERY_RUN = {
    "last_run_timestamp_seconds": "When the last run for this cluster ended.",
    "last_run_duration_seconds": "How long that whole run took.",
    "last_run_success": "1 if that run succeeded for this cluster, else 0.",
    "last_success_timestamp_seconds": "When a run last succeeded for this cluster, or 0.",
}
HELP = {
    "snapshot": {
        **_EVERY_RUN,
        "local_timestamp_seconds": "When a snapshot was last saved on a host and verified.",
        "offsite_timestamp_seconds": "When a snapshot was last verified in S3.",
        "size_bytes": "The size of the last snapshot.",
        "keys": "The live keys in the last snapshot.",
    },
    "audit": {
        **_EVERY_RUN,
        "local_timestamp_seconds": "When the newest good snapshot on the hosts was taken, or 0.",
        "offsite_timestamp_seconds": "When the newest good snapshot in S3 was taken, or 0.",
        "max_age_seconds": "The age that the newest good snapshot may have.",
        "damaged_snapshots": "The snapshot files that do not verify.",
        "snapshot_opens": "1 if today's token and keys open the snapshot, else 0.",
        "preflight_passed": "1 if a restore would pass preflight, else 0.",
        "drill_timestamp_seconds": "When the last drill ended, or 0.",
        "drill_passed": "1 if the last drill passed, else 0.",
        "unfenced_members": "The members that a restore left out, and that are not fenced.",
        "set_aside_bytes": "The set-aside data that is still on disk.",
    },
    "drill": {
        **_EVERY_RUN,
        "snapshot_timestamp_seconds": "When the snapshot of the last passed drill was taken.",
        "restore_duration_seconds": "How long the restore took in the last passed drill.",
        "keys": "The live keys after the last passed drill.",
    },
}
