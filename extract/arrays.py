"""Importing features that were made elsewhere, as .npy files, into shards."""

from pathlib import Path
from typing import Any

import numpy as np

from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts, Fingerprint
from agt.pipeline.features.shards import GROUP_ROWS, writing_shard
from agt.pipeline.features.store import ShardStore
from agt.pipeline.media.arrays import open_array
from agt.pipeline.problems import Problems
from agt.pipeline.progress import progress

SLACK = 2  # rows by which streams may differ; flow has a frame fewer than RGB


def import_features(sources: list[dict[str, Any]], store: ShardStore, facts: FileFacts) -> None:
    """Import each source that has no shard yet. Those that fail are named at the end."""
    problems = Problems()
    with progress("import", len(sources), "videos") as bar:
        for source in sources:
            paths = list(map(Path, source["paths"]))
            content = Fingerprint(facts, paths[0], source["reading"])
            with problems.at(paths[0]):
                if not store.find(content):
                    shard = store.new_shard(source["video"], content)
                    store.make_way([shard])
                    import_arrays(source["video"], paths, shard, source["duration"], source["span"])
                    store.record(content, shard)
            bar.update()
    problems.stop_on_errors()


def import_arrays(
    video: str,
    paths: list[Path],
    shard: Path,
    duration: float | None,
    span: tuple[float, float] | None,
) -> None:
    """Join one video's streams. `span` is (stride, window) in seconds; else rows tile it."""
    arrays = [open_array(path) for path in paths]
    rows = min(map(len, arrays))
    if max(map(len, arrays)) - rows > SLACK:
        raise UserError(f"its streams have different numbers of rows: {list(map(len, arrays))}")
    if span is None:
        assert duration is not None
        span = duration / rows, duration / rows
    stride, window = span
    with writing_shard(shard, video, stride, window) as writer:
        for first in range(0, rows, GROUP_ROWS):
            block = slice(first, min(first + GROUP_ROWS, rows))
            writer.add(np.concatenate([array[block] for array in arrays], 1, dtype=np.float32))
        writer.finish(duration or (rows - 1) * stride + window, {"stream": "imported"})
