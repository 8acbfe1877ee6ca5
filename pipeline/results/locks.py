"""Keeping two workflows from writing one run's results at once."""

import uuid
from collections.abc import Collection
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from agt.pipeline.errors import UserError, listing

LOCKS = Path(".snakemake/agt/running")


def lock_runs(names: Collection[str]) -> BaseFileLock:
    """Keep other workflows off these runs. The system lets go when this process ends, however."""
    LOCKS.mkdir(parents=True, exist_ok=True)
    with FileLock(LOCKS / "door"):
        for record in LOCKS.glob("*.txt"):
            try:
                with FileLock(record.with_suffix(".lock"), timeout=0):
                    record.unlink()  # its workflow has ended
                record.with_suffix(".lock").unlink(missing_ok=True)
            except Timeout:
                if busy := set(names) & set(record.read_text("utf-8").splitlines()):
                    raise UserError(
                        f"Another workflow is working on results/{listing(sorted(busy))}. Wait "
                        "for it to end, or stop it."
                    ) from None
        record = LOCKS / f"{uuid.uuid4().hex}.txt"
        lock = FileLock(record.with_suffix(".lock"), thread_local=False)
        lock.acquire()
        record.write_text("\n".join(names), "utf-8")
    return lock
