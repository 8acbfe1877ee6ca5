"""Timing a whole command."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

AGT = (sys.executable, "-P", "-m", "agt")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU-s, {self.peak_mb:,.0f} MB"


def measured(*command: object, cwd: Path | None = None) -> Cost:
    # A child starts with its parent's peak memory, so a small process does the measuring.
    measuring = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    started = time.monotonic()
    done = subprocess.run(measuring, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    cpu_seconds, peak = map(float, done.stdout.split())
    return Cost(time.monotonic() - started, cpu_seconds, peak / 1024)


_MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""
