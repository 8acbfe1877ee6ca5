"""Timing a whole command, and the inputs that the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

AGT = (sys.executable, "-P", "-m", "agt")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s {self.cpu_seconds:6.1f} CPU-s {self.peak_mb:5.0f} MB"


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


def panning_video(
    path: Path, seconds: float, width: int = 320, fps: int = 30, seed: int = 0
) -> Path:
    """A 16:9 H.264 video, with B-frames, of a texture that drifts."""
    height = width * 9 // 32 * 2
    rng = np.random.default_rng(seed)
    layers = (rng.integers(0, 86, (n, 2 * n, 3), np.uint8) for n in (4, 20, 120))
    texture = sum(cv2.resize(layer, (width, height)) for layer in layers)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(os.fspath(path), "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "superfast"})
        stream.width, stream.height = width, height
        for index in range(max(1, round(seconds * fps))):
            picture = np.roll(texture, index * width // (8 * fps), axis=1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path
