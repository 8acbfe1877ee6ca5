"""Shards as a data frame, for people who want the features themselves."""

from pathlib import Path

import numpy as np
import pandas as pd

from agt.pipeline.errors import UserError, listing
from agt.pipeline.features.join import JoinedShards
from agt.pipeline.features.shards import read_info


def read_feature_table(path: Path, video: str | None) -> pd.DataFrame:
    if path.is_file():
        streams = [[path]]
    else:
        folders = sorted(
            path.glob("[!_]*/"), key=lambda one: one.name.replace("flow", "~")
        )  # RGB first
        streams = [found for one in (path, *folders) if (found := sorted(one.glob("*.parquet")))]
    if not streams:
        raise UserError(f"There are no feature shards at {path}.")
    infos = {shard: read_info(shard) for stream in streams for shard in stream}
    recipes = [infos[stream[0]].recipe for stream in streams]
    if len({(one["stream"], one.get("backbone"), one.get("source")) for one in recipes}) < len(
        recipes
    ):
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
        # Shards of one video that differ in its length were made from different files.
        if [one.parent for one in shards] != [one[0].parent for one in streams] or (
            np.ptp([infos[one].duration for one in shards]) > 1e-3
        ):
            raise UserError(f"The streams in {path} do not match for {name}. Extract it again.")
        joined = JoinedShards(shards)
        features, base = joined.rows(0, joined.info.rows), shards[joined.infos.index(joined.info)]
        spans = pd.read_parquet(base.absolute(), columns=["video", "start", "end"])
        tables.append(spans.assign(feature=list(features)))
    return pd.concat(tables, ignore_index=True)
