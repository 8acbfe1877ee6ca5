"""A run's name, which is its folder under results/, and the lock that it holds while it works."""

import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from filelock import BaseFileLock, FileLock, Timeout

from agt.pipeline.errors import UserError, listing

CROSS_VALIDATION = "cross-validation"
RUN_NAME = r"[^/.][^/]*(/[^/.][^/]*){0,4}"
FOLDED = rf"{RUN_NAME}/{CROSS_VALIDATION}"
SINGLE = rf"{RUN_NAME}(?<!/{CROSS_VALIDATION})"
LOCKS = Path(".snakemake/agt/running")


class Run(NamedTuple):
    """DATASET[/EXPERIMENT[/MEMBER]][/cross-validation[/fold-N]]"""

    dataset: str
    experiment: str | None
    member: str | None
    folded: bool
    fold: int | None

    @classmethod
    def named(cls, name: str) -> Self:
        form = rf"([^/]+)(?:/([^/]+))??(?:/([^/]+))??(/{CROSS_VALIDATION}(?:/fold-([1-9]\d*))?)?"
        if not (parts := re.fullmatch(form, name)):
            raise UserError(f"results/{name} is not the folder of a run. See docs/workflow.md.")
        return cls(parts[1], parts[2], parts[3], bool(parts[4]), int(parts[5] or 0) or None)

    @property
    def data(self) -> Path:
        return Path("data", self.dataset)

    @property
    def store(self) -> Path:
        """The shards, which all of a dataset's runs share."""
        return Path("results", self.dataset, "features")


def lock_runs(names: Iterable[str]) -> BaseFileLock:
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
