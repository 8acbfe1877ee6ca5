"""Telling a lock that a running workflow holds from one that a dead workflow left."""

import shutil
import uuid
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

STATE = Path(".snakemake")


def announce() -> BaseFileLock:
    """Hold a lock that the system itself lets go of when this process ends, however it ends."""
    (STATE / "alive").mkdir(parents=True, exist_ok=True)
    lock = FileLock(STATE / "alive" / uuid.uuid4().hex)
    lock.acquire()
    return lock


def clear_dead_locks() -> None:
    for path in list(STATE.glob("alive/*")):
        try:
            with FileLock(path, timeout=0):
                path.unlink(missing_ok=True)
        except Timeout:
            return
    shutil.rmtree(STATE / "locks", ignore_errors=True)
