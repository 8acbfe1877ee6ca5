"""Running one stage: `python -m agt.workflow.job LOG MODULE.FUNCTION --parameter VALUE...`.

The function is in workflow/stages/. Its parameters' annotations say how the values are read.
"""

import argparse
import importlib
import logging
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from filelock import FileLock

from agt.pipeline.errors import reported

CAUSES = "AGT_CAUSES"  # set by `agt run`, which keeps the console brief and shows this file last

log = logging.getLogger("agt")


def arguments(function: Callable[..., None], words: tuple[str, ...]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(function.__name__, allow_abbrev=False)
    for name, kind in get_type_hints(function).items():
        flag = "--" + name.replace("_", "-")
        if get_origin(kind) is list:
            parser.add_argument(flag, type=get_args(kind)[0], nargs="*", required=True)
        elif name != "return":
            parser.add_argument(flag, type=kind, required=True)
    return vars(parser.parse_args(words))


def main(log_file: str, stage: str, *words: str) -> None:
    # Threads that spin while they wait are ten times slower on a machine that has other work.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    logging.raiseExceptions = False  # a full disk is reported once, by the write that matters
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(console := logging.StreamHandler())
    if causes := os.environ.get(CAUSES):
        console.addFilter(lambda record: record.levelno == logging.WARNING)
        log.addHandler(failures := logging.FileHandler(causes, encoding="utf-8", delay=True))
        failures.setLevel(logging.ERROR)
    (path := Path(log_file)).parent.mkdir(parents=True, exist_ok=True)
    # A job can outlive a killed Snakemake. The next one waits for it.
    with reported(log), FileLock(path.with_name(f".{path.stem}.lock")):
        log.addHandler(logging.FileHandler(path, "w", encoding="utf-8"))
        started = time.monotonic()
        module, name = stage.split(".")
        function = getattr(importlib.import_module(f"agt.workflow.stages.{module}"), name)
        function(**arguments(function, words))
        seconds = time.monotonic() - started
        log.info("%s took %.1f s (%.1f CPU-s)", name, seconds, time.process_time())
    if causes:
        print(f"{name:<11}{seconds:7.1f} s   {path.parents[1].as_posix()}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
