"""Shards as a data frame, for people who want the features themselves."""

from pathlib import Path

import numpy as np
import pandas as pd

from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.shards import read_info, read_rows


def read_feature_table(path: Path, video: str | None) -> pd.DataFrame:
    if path.is_file():
        streams = [[path]]
    else:
        folders = [path, *sorted(path.glob("[!_]*/"), reverse=True)]  # rgb before flow
        streams = [found for folder in folders if (found := sorted(folder.glob("*.parquet")))]
    if not streams:
        raise UserError(f"There are no feature shards at {path}.")
    infos = {shard: read_info(shard) for stream in streams for shard in stream}
    kinds = [infos[stream[0]].recipe["stream"] for stream in streams]
    if len(kinds) > 1 and kinds != ["rgb", "flow"]:
        raise UserError(
            f"{path} holds several sets: choose from {listing(s[0].parent for s in streams)}."
        )
    by_video: dict[str, list[Path]] = {}
    for shard, info in infos.items():
        if video in (None, info.video):
            by_video.setdefault(info.video, []).append(shard)
    if not by_video:
        raise UserError(f"{path} has no video {video!r}.")
    tables = []
    for name, shards in sorted(by_video.items()):
        if len(shards) != len(streams) or len({shard.name for shard in shards}) > 1:
            raise UserError(f"The streams in {path} do not match for {name}. Extract it again.")
        features = np.hstack([read_rows(shard, 0, infos[shard].rows) for shard in shards])
        spans = pd.read_parquet(shards[0].absolute(), columns=["video", "start", "end"])
        tables.append(spans.assign(feature=list(features)))
    return pd.concat(tables, ignore_index=True)
