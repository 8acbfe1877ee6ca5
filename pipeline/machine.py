"""What this machine offers."""

import os
from pathlib import Path

import platformdirs


def usable_cores(asked: int | None = None) -> int:
    """As many as asked for, but no more than this process may run on."""
    present = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(asked or present or 1, present or 1))


def gpu_count() -> int:
    """The NVIDIA cards on offer, found without the seconds that importing torch takes."""
    present = len(list(Path("/dev").glob("nvidia[0-9]*")))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return present
    return min(present, sum(card not in ("", "-1") for card in visible.split(",")))


def cache_folder() -> Path:
    """Where downloaded weights and converted networks are kept."""
    return Path(os.environ.get("AGT_CACHE") or platformdirs.user_cache_dir("agt"))
