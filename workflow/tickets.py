"""Tickets and receipts, by which Snakemake reruns exactly what a change affects.

A ticket is a job's whole description, with a key that digests the settings, code and data behind
it. A finished job leaves the key as its receipt. The ticket is the job's input, and is dated now
if there is no such receipt and in 1970 if there is. None of this needs `.snakemake/`.
"""

import atexit
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agt.pipeline.files import write_json
from agt.pipeline.settings.schema import Settings

PLAN_VARIABLE = "AGT_PLAN"  # names one start of Snakemake; its jobs inherit it, on any node


@dataclass(frozen=True)
class Run:
    """NAME, NAME/EXPERIMENT or NAME/SWEEP/MEMBER."""

    name: str

    def _part(self, index: int) -> str | None:
        return [*self.name.split("/"), None, None][index]

    @property
    def dataset(self) -> str:
        return self.name.partition("/")[0]

    @property
    def experiment(self) -> str | None:
        return self._part(1)

    @property
    def member(self) -> str | None:
        return self._part(2)

    @property
    def data(self) -> Path:
        return Path("data", self.dataset)

    @property
    def folder(self) -> Path:
        return Path("results", self.name)

    @property
    def work(self) -> Path:
        return self.folder / ".work"

    @property
    def store(self) -> Path:
        """The shards, which all of a dataset's experiments share."""
        return Path("results", self.dataset, "features")

    @property
    def detections(self) -> Path:
        """What later stages read: faster than detections.csv, which a spreadsheet may save over."""
        return self.work / "detections.parquet"

    def labels(self, split: str) -> Path:
        return self.work / f"labels-{split}.parquet"

    def ticket(self, job: str) -> Path:
        return self.work / f"{job}.json"

    def receipt(self, job: str) -> Path:
        return self.work / f"{job}.key"

    def is_done(self, job: str, key: str) -> bool:
        receipt = self.receipt(job)
        return receipt.exists() and receipt.read_text() == key


@dataclass(frozen=True)
class Job:
    run: Run
    ticket: dict[str, Any]
    cores: int

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.ticket["settings"])


def own_copy(ticket: Path) -> Path:
    """Where this Snakemake's jobs read a ticket, safe from a dry run with other settings."""
    return ticket.with_suffix(f".{os.environ.get(PLAN_VARIABLE)}.json")


def issue(run: Run, job: str, key: str, details: dict[str, Any], again: bool = False) -> bool:
    """Write a job's ticket, and say if it is due. With `again` it is, even with a receipt."""
    # Snakemake passes over a newer input with the old checksum, hence the time in the text.
    ticket = {"run": run.name, "job": job, "key": key, "issued": time.time()}
    write_json(run.ticket(job), ticket | details, indent=None)
    copy = Path(shutil.copyfile(run.ticket(job), own_copy(run.ticket(job))))
    atexit.register(copy.absolute().unlink, missing_ok=True)
    due = again or not run.is_done(job, key)
    if not due:
        os.utime(run.ticket(job), (0, 0))
    return due
