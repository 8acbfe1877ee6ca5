"""Reading a video's features from its shards, with the streams side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from agt.pipeline.errors import UserError
from agt.pipeline.features.shards import read_info, read_rows

HELD_BYTES = 4 << 30  # a training set larger than this is read from disk a crop at a time


class VideoFeatures:
    def __init__(self, shards: Sequence[str | Path]) -> None:
        self.paths = [Path(shard) for shard in shards]
        infos = [read_info(path) for path in self.paths]
        self.info = infos[0]
        self.width = sum(info.width for info in infos)
        self.recipes = [info.recipe for info in infos]
        if any(info.rows != self.info.rows for info in infos):
            raise UserError(
                f"The streams of {self.info.video} differ in length. Delete its shards."
            )
        self.held: np.ndarray | None = None

    def rows(self, first: int, stop: int) -> np.ndarray:
        """float32 (stop - first, width)."""
        if self.held is not None:
            return self.held[first:stop]
        rows = np.concatenate([read_rows(path, first, stop) for path in self.paths], axis=1)
        if not np.isfinite(rows).all():
            row = first + np.isfinite(rows).all(1).argmin()
            raise UserError(
                f"Row {row} of the features of {self.info.video} is NaN or infinite. Delete "
                f"{' and '.join(map(str, self.paths))} and run again."
            )
        return rows


def open_videos(shards: Mapping[str, Sequence[str | Path]]) -> dict[str, VideoFeatures]:
    return {name: VideoFeatures(paths) for name, paths in shards.items()}


def hold_what_fits(videos: Sequence[VideoFeatures], budget: int = HELD_BYTES) -> None:
    for video in videos:
        budget -= video.info.rows * video.width * 4
        if budget < 0:
            return
        video.held = video.rows(0, video.info.rows)
