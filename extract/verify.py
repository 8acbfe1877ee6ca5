"""Telling whether a shard that other code made is what this code would make.

The whole video is decoded, so that its length and clock are compared, but only its first, middle
and last rows go through the network.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from agt.extract.extractor import Network, Request
from agt.pipeline.errors import UserError
from agt.pipeline.features.shards import read_info, read_rows
from agt.pipeline.media.containers import VideoFile

# By how much of its length a row may differ. Processors round differently, which in float32 is
# far below this. In narrower arithmetic it is not, and the bar there is a cosine of 0.9999.
TOLERANCE = {"float32": 1e-3, "auto": 0.014, "int8": 0.014, "bfloat16": 0.014}
# In an int8 transformer, one changed rounding changes all later ones: up to 0.03 from AVX to AVX2.
TRANSFORMER_INT8 = 0.06


def verification(
    video: VideoFile, network: Network, shard: Path, on_same: Callable[[], None]
) -> Request:
    """The request that calls `on_same` if the shard holds what the network gives for the video."""
    info = read_info(shard)
    together = network.recipe.entry.rows

    def clips_of(*rows: int) -> list[int]:
        return sorted({row - row % together + at for row in rows for at in range(together)})

    # The row after the last is asked for too, and must not exist.
    asked = clips_of(0, info.rows // 2, info.rows - 1, info.rows)
    rows = [row for row in asked if row < info.rows]
    precisions = info.recipe.get("precision", "float32"), network.recipe.precision
    tolerance = max(TOLERANCE[precision] for precision in precisions)
    if "int8" in precisions and not network.recipe.entry.i3d:
        tolerance = TRANSFORMER_INT8

    @contextmanager
    def sink(stride: float, window: float) -> Iterator[_Collected]:
        yield (made := _Collected())
        timing = (info.duration, info.stride, info.window), (made.duration, stride, window)
        with suppress(UserError):  # a damaged shard is made again
            stored = np.concatenate([read_rows(shard, row, row + 1) for row in rows])
            if (
                all(map(math.isclose, *timing, strict=True))
                and info.recipe.get("calibration") == network.recipe.calibration
                and _close(stored, np.concatenate(made.rows), tolerance)
            ):
                on_same()

    return Request(video, network, sink, frozenset(asked))


class _Collected:
    def __init__(self) -> None:
        self.rows: list[np.ndarray] = []
        self.duration = math.nan

    def add(self, features: np.ndarray) -> None:
        self.rows.append(features)

    def finish(self, duration: float, recipe: dict[str, Any]) -> None:
        self.duration = duration


def _close(stored: np.ndarray, made: np.ndarray, tolerance: float) -> bool:
    return stored.shape == made.shape and bool(
        (np.linalg.norm(stored - made, axis=1) <= tolerance * np.linalg.norm(stored, axis=1)).all()
    )
