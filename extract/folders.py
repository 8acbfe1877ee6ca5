"""`agt extract`: shards for any videos, outside a dataset."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from agt.extract.videos import extract_videos
from agt.pipeline.dataset.naming import named_files
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts, Fingerprint
from agt.pipeline.features.recipe import (
    FeatureRecipe,
    extraction_code,
    feature_recipes,
    source_names,
)
from agt.pipeline.features.shards import read_info
from agt.pipeline.features.sources import CALIBRATION_VIDEOS
from agt.pipeline.features.store import ShardStore, gather
from agt.pipeline.files import read_json, write_json
from agt.pipeline.machine import usable_cores
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.config import validated


def extract_to_folder(
    paths: list[Path],
    output: Path,
    overrides: Mapping[str, Any],
    cores: int | None,
    fps: float | None,
) -> pd.DataFrame:
    settings, facts = validated(overrides), FileFacts(output / "_files.json")
    files = (
        VideoFile(name, path, fps, settings.features.crop)
        for name, path in named_files(paths).items()
    )
    videos = {video: facts.video_fingerprint(video) for video in files}
    recipes = feature_recipes(settings.features)
    stores = [ShardStore(output, name, extraction_code(), name) for name in source_names(recipes)]
    sources = dict(zip(stores, recipes, strict=True))
    for store, recipe in sources.items():
        _require_same_recipe(recipe, store.folder)
    _require_own_names(videos, output / "_sources.json")
    first = list(videos)[:CALIBRATION_VIDEOS]
    try:
        extract_videos(videos, sources, usable_cores(cores), settings.compute.device, first)
    finally:
        facts.save()
    shown = {}
    for store in stores:
        shards = {video.name: Path(store.find(content) or "") for video, content in videos.items()}
        shown[store.name] = gather(shards, store.folder)
    rows = []
    for video in videos:
        for name, shards in shown.items():
            info = read_info(path := shards[video.name])
            rows.append((video.name, name, info.rows, info.duration, str(path)))
    return pd.DataFrame(rows, columns=["video", "stream", "rows", "duration", "path"])


def _require_same_recipe(recipe: FeatureRecipe, folder: Path) -> None:
    if shard := next(folder.glob("*.parquet"), None):
        theirs = read_info(shard).recipe
        ours = replace(recipe, calibration=theirs.get("calibration")).plain()
        if FeatureRecipe(**theirs).key != recipe.key:
            differing = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
            key = differing[0]
            raise UserError(
                f"{folder} holds features made with {key} {theirs.get(key)}, not {ours.get(key)}. "
                "Choose another output folder."
            )


def _require_own_names(videos: Mapping[VideoFile, Fingerprint], record: Path) -> None:
    """A changed video replaces its shards, but another video of the same name must not."""
    known = read_json(record) if record.exists() else {}
    for video, content in videos.items():
        path, fingerprint = known.get(video.name, (video.path, content.quick))
        if fingerprint != content.quick and Path(path) != video.path.resolve():
            raise UserError(
                f"{record.parent} already holds another video named {video.name}, from {path}. "
                "Give both in one command, or choose another output folder."
            )
        known[video.name] = str(video.path.resolve()), content.quick
    write_json(record, known)
