"""A video's features, or those of a part of it, from memory or from its shards."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from agt.pipeline.errors import UserError
from agt.pipeline.features.join import JoinedShards

READ_ROWS = 4096


class VideoFeatures:
    def __init__(self, shards: Sequence[str | Path]) -> None:
        self.shards = JoinedShards(shards)
        self.paths, self.info = self.shards.paths, self.shards.info
        self.widths = [info.width for info in self.shards.infos]
        self.width = sum(self.widths)
        self.recipes = [info.recipe for info in self.shards.infos]
        self.skipped = 0  # rows of the video before this part's first
        self.held: np.ndarray | None = None
        self.map: Callable[[np.ndarray], np.ndarray] = np.asarray

    def rows(self, first: int, stop: int) -> np.ndarray:
        """float32 (stop - first, width)."""
        if self.held is not None:
            return self.held[first:stop]
        first, stop = self.skipped + first, self.skipped + min(stop, self.info.rows)
        rows = self.shards.rows(first, stop)
        if not np.isfinite(rows).all():
            row = first + np.isfinite(rows).all(1).argmin()
            raise UserError(
                f"Row {row} of the features of {self.info.video} is NaN or infinite. Delete "
                f"{' and '.join(map(str, self.paths))} and run again."
            )
        return self.map(rows)

    def mapped(self, function: Callable[[np.ndarray], np.ndarray], width: int) -> Self:
        """The same video, whose stored rows are read through a function."""
        video = copy.copy(self)
        video.map, video.width, video.held = function, width, None
        return video

    def part(self, start: float, end: float) -> Self | None:
        """The rows whose middles lie between two times, as a video that starts at `origin`."""
        info, part = self.info, copy.copy(self)
        first, stop = ((time - info.window / 2) / info.stride for time in (start, end))
        part.skipped = max(math.ceil(first), 0)
        stop = info.rows if end >= info.duration else min(math.ceil(stop), info.rows)
        duration = min(end, info.duration) - part.origin
        part.info = replace(info, rows=stop - part.skipped, duration=duration)
        return part if part.info.rows > 0 and duration > 0 else None

    @property
    def origin(self) -> float:
        return self.skipped * self.info.stride


def open_videos(shards: Mapping[str, Sequence[str | Path]]) -> dict[str, VideoFeatures]:
    return {name: VideoFeatures(paths) for name, paths in shards.items()}


def hold_what_fits(videos: Sequence[VideoFeatures], budget: int) -> None:
    for video in videos:
        budget -= video.info.rows * video.width * 4
        if budget < 0:
            return
        firsts = range(0, video.info.rows, READ_ROWS)
        video.held = np.concatenate([video.rows(first, first + READ_ROWS) for first in firsts])
