"""What is different in a job of AWX or Automation Platform: its container goes when it ends."""

from __future__ import annotations

import os

from ..module_utils._findings import Finding, warning
from ..module_utils._host import mounts
from ..module_utils._types import Json

EXPORT_FIX = "Set lifeboat_export_dir to a folder on a volume that is mounted into the job."


def is_job() -> bool:
    """JOB_ID alone would not do: other schedulers set it too."""
    return bool(os.environ.get("AWX_PRIVATE_DATA_DIR") and os.environ.get("JOB_ID"))


def ends_with_job(path: str, working_dir: str) -> bool:
    """Whether a path on the controller is in the job's own folder or its image, and not on a volume of its own."""
    if not is_job():
        return False
    mount = mounts.holding(os.path.join(working_dir, os.path.expanduser(path)))
    # The project lies in the job's folder, which is a mount too where podman runs the job.
    return mount.kind == "tmpfs" or mount.point in ("/", mounts.holding(working_dir).point)


def lost_output(options: Json, working_dir: str) -> list[Finding]:
    """No later job needs these files, but whoever asked for them wants to read them."""
    return [
        warning(
            "job_files_lost",
            f"What is written to {options[name]} is deleted with this job.",
            f"Set lifeboat_{name} to a path on a volume that is mounted into the job.",
        )
        for name in ("report_dir", "support_bundle")
        if options[name] and ends_with_job(options[name], working_dir)
    ]
