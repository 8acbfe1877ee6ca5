"""A video's shards from several sources, side by side on one clock."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agt.pipeline.features.shards import ShardInfo, read_info, read_rows


class JoinedShards:
    """The rows are those of the source with the most. Others are interpolated to their times."""

    def __init__(self, shards: Sequence[str | Path]) -> None:
        self.paths = [Path(shard) for shard in shards]
        self.infos = [read_info(path) for path in self.paths]
        self.info = max(self.infos, key=lambda info: info.rows)

    def rows(self, first: int, stop: int) -> np.ndarray:
        """float32 (stop - first, the sum of the widths)."""
        sources = zip(self.paths, self.infos, strict=True)
        return np.concatenate([self._aligned(*source, first, stop) for source in sources], axis=1)

    def _aligned(self, path: Path, own: ShardInfo, first: int, stop: int) -> np.ndarray:
        base = self.info
        if (own.rows, own.stride, own.window) == (base.rows, base.stride, base.window):
            return read_rows(path, first, stop)
        middles = np.arange(first, min(stop, base.rows)) * base.stride + base.window / 2
        places = np.clip((middles - own.window / 2) / own.stride, 0, own.rows - 1)
        before, after = np.floor(places).astype(int), np.ceil(places).astype(int)
        rows = read_rows(path, before[0], after[-1] + 1)
        share = (places - before).astype(np.float32)[:, None]
        return rows[before - before[0]] * (1 - share) + rows[after - before[0]] * share
