"""Running one ticket: `python -m agt.workflow.job TICKET LOG CORES`, as every rule does."""

import importlib
import logging
import os
import sys
import time
from pathlib import Path

from filelock import FileLock

from agt.pipeline.errors import UserError, reported
from agt.pipeline.files import read_json, write_text
from agt.pipeline.machine import usable_cores
from agt.workflow.tickets import Job, Run, own_copy

MODULES = {
    **dict.fromkeys(("prepare", "extract", "features"), "data"),
    "train": "training",
    **dict.fromkeys(("package", "detect"), "detection"),
    **dict.fromkeys(("score", "report", "table", "submission"), "results"),
}

log = logging.getLogger("agt")


def run_ticket(path: Path, cores: int) -> None:
    ticket = read_json(own_copy(path) if own_copy(path).exists() else path)
    run, job = Run(ticket["run"]), ticket["job"]
    # A job can outlive a killed Snakemake. The next one waits for it.
    with FileLock(path.with_suffix(".lock")):
        if not all(run.is_done(earlier, key) for earlier, key in ticket["after"].items()):
            raise UserError("The settings or data changed during this run. Run the command again.")
        run.receipt(job).unlink(missing_ok=True)
        started = time.monotonic()
        stage = job.partition("-")[0]
        module = importlib.import_module(f"agt.workflow.stages.{MODULES[stage]}")
        getattr(module, stage)(Job(run, ticket, cores))
        write_text(run.receipt(job), ticket["key"])
    log.info("%s took %.1f s (%.1f CPU-s)", job, time.monotonic() - started, time.process_time())


def main(ticket: str, log_file: str, cores: str) -> None:
    # Threads that spin while they wait are ten times slower on a machine that has other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    logging.raiseExceptions = False  # a full disk is reported once, by the write that matters
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(logging.StreamHandler())
    log.addHandler(logging.FileHandler(log_file, "w", encoding="utf-8"))
    with reported(log):
        run_ticket(Path(ticket), usable_cores(int(cores)))


if __name__ == "__main__":
    main(*sys.argv[1:])
