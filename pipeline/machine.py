"""What this machine offers."""

import itertools
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from agt.pipeline.errors import UserError

WSL_TOOL = "/usr/lib/wsl/lib/nvidia-smi"
_claimed: dict[int, BaseFileLock] = {}


def usable_cores(asked: int | None = None) -> int:
    """As many as asked for, but no more than this process may run on."""
    present = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(asked or present or 1, present or 1))


def gpu_count() -> int:
    """The NVIDIA cards on offer, found without the seconds that importing torch takes."""
    present = len(list(Path("/dev").glob("nvidia[0-9]*"))) or _listed_gpus()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return present
    return min(present, sum(card not in ("", "-1") for card in visible.split(",")))


@cache
def _listed_gpus() -> int:
    """Windows and WSL2 have no device file for each card, so the driver's own tool is asked."""
    if not (tool := shutil.which("nvidia-smi") or shutil.which(WSL_TOOL)):
        return 0
    listed = subprocess.run([tool, "-L"], capture_output=True, text=True, errors="replace").stdout
    return sum(line.startswith("GPU ") for line in listed.splitlines())


def usable_gpus(cuda: Any) -> int:
    """How many cards `torch.cuda`, which this package may not import, can really use."""
    return cuda.device_count() if cuda.is_available() else 0


def claim_gpus(choice: str, present: int, count: int = 1) -> list[int]:
    """Wait until `count` cards have no other agt job, and hold them until this process ends.

    Returns none if the CPU is to be used.
    """
    if choice == "cpu" or (choice == "auto" and not present):
        return []
    if present < count:
        raise UserError(f"{count} GPU(s) are asked for under compute, and torch finds {present}.")
    if len(_claimed) >= count:  # without the queue, where another job may be waiting for these
        return list(_claimed)[:count]
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(present)))).split(",")
    # Slurm numbers each job's own cards from 0.
    folder = cache_folder() / "gpus" / f"{socket.gethostname()}-{os.environ.get('SLURM_JOB_ID')}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "queue"):  # or two jobs could each hold half of what both need
        for card in itertools.cycle(range(present)):
            if len(_claimed) >= count:
                break
            with suppress(Timeout):
                lock = _claimed.get(card) or FileLock(folder / names[card], thread_local=False)
                lock.acquire(timeout=0.5)
                _claimed[card] = lock
    return list(_claimed)[:count]


def cache_folder() -> Path:
    """Where Kinetics weights and converted networks are kept."""
    return Path(os.environ.get("AGT_CACHE") or platformdirs.user_cache_dir("agt"))
