"""Feature shards: one Parquet file for each video and stream (docs/formats.md)."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from agt.pipeline.errors import UserError
from agt.pipeline.files import atomic_write

FORMAT_VERSION = 1
REPLACED = "_replaced"  # Parquet readers pass over names that start with _
GROUP_ROWS = 512  # the most rows that writing, or reading a crop, has to hold


@dataclass(frozen=True)
class ShardInfo:
    """Row i spans `window` seconds from i * `stride`, cut off at the video's `duration`."""

    video: str
    duration: float
    stride: float
    window: float
    rows: int
    width: int
    recipe: dict[str, Any]


class ShardWriter:
    """Takes a video's rows in order, and writes them a group at a time."""

    def __init__(self, path: Path, video: str, stride: float, window: float) -> None:
        self.path, self.video, self.stride, self.window = path, video, stride, window
        self.waiting: list[np.ndarray] = []
        self.rows = 0
        self.file: Any = None

    def add(self, features: np.ndarray) -> None:
        """Append features, shaped (rows, width)."""
        if not np.isfinite(features).all():
            row = self.rows + sum(map(len, self.waiting)) + np.isfinite(features).all(1).argmin()
            raise UserError(f"row {row} of the features is NaN or infinite")
        # The newest rows wait, because the video may end inside their span.
        if sum(map(len, self.waiting)) >= GROUP_ROWS:
            self._flush(np.inf)
        self.waiting.append(features)

    def finish(self, duration: float, recipe: dict[str, Any]) -> None:
        width = self.waiting[-1].shape[1]
        self._flush(duration)
        info = ShardInfo(self.video, duration, self.stride, self.window, self.rows, width, recipe)
        record = {"format_version": FORMAT_VERSION} | asdict(info)
        self.file.add_key_value_metadata({"agt": json.dumps(record)})

    def _flush(self, duration: float) -> None:
        features = np.concatenate(self.waiting, dtype=np.float32)
        start = (self.rows + np.arange(len(features))) * self.stride
        table = pa.table(
            {
                "video": pa.repeat(self.video, len(features)),
                "start": np.minimum(start, duration),
                "end": np.minimum(start + self.window, duration),
                "feature": pa.FixedSizeListArray.from_arrays(features.ravel(), features.shape[1]),
            }
        )
        if self.file is None:
            self.file = pq.ParquetWriter(
                self.path.absolute(),  # or a colon in it would make it an address
                table.schema,
                use_dictionary=["video"],
                write_statistics=False,
                write_page_checksum=True,
                compression="none",
            )
        self.file.write_table(table, row_group_size=GROUP_ROWS)
        self.rows += len(features)
        self.waiting = []


@contextmanager
def writing_shard(path: Path, video: str, stride: float, window: float) -> Iterator[ShardWriter]:
    """The shard appears at `path` when the block ends, which must call `finish` last."""
    with atomic_write(path) as partial:
        writer = ShardWriter(partial, video, stride, window)
        try:
            yield writer
        finally:
            if writer.file is not None:
                writer.file.close()


def copy_shard(shard: Path, path: Path, video: str) -> None:
    """The same features under another video's name."""
    info = read_info(shard)
    with writing_shard(path, video, info.stride, info.window) as writer:
        for first in range(0, info.rows, GROUP_ROWS):
            writer.add(read_rows(shard, first, first + GROUP_ROWS))
        writer.finish(info.duration, info.recipe)


def located(shard: Path) -> Path:
    """Where it is now: a later video of the same name may have set it aside."""
    aside = shard.parent / REPLACED / shard.name
    return aside if not shard.exists() and aside.exists() else shard


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(located(path).absolute(), page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowInvalid, KeyError, OSError) as error:
        if getattr(error, "errno", None):  # Arrow reports damage as an OSError without one
            raise
        raise UserError(
            f"{path} is damaged, or not a feature shard. Delete it, and it is made again."
        ) from None


def read_info(path: Path) -> ShardInfo:
    with _opened(path) as file:
        record = json.loads((file.metadata.metadata or {})[b"agt"])
    if record.pop("format_version") > FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer agt. Upgrade to read it.")
    return ShardInfo(**record)


def read_rows(path: Path, first: int, stop: int) -> np.ndarray:
    """Rows first to stop - 1 as float32 (rows, width), reading only the groups that hold them."""
    with _opened(path) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        parts, at = [], 0
        for group, size in enumerate(sizes):
            if at < stop and at + size > first:
                column = file.read_row_group(group, ["feature"], use_threads=False)["feature"]
                values = column.chunk(0).flatten().to_numpy().reshape(size, -1)
                parts.append(values[max(first - at, 0) : stop - at])
            at += size
    return np.concatenate(parts)
