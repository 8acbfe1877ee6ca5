"""`agt extract`: shards for any videos, outside a dataset."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from agt.extract.videos import extract_videos
from agt.pipeline.dataset.names import VIDEO_ENDINGS, find_files, short_names
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts, Fingerprint
from agt.pipeline.features.recipe import (
    FeatureRecipe,
    extraction_code,
    feature_recipes,
    source_names,
)
from agt.pipeline.features.shards import read_info
from agt.pipeline.features.store import ShardStore, gather
from agt.pipeline.files import read_json, write_json
from agt.pipeline.machine import usable_cores
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.config import validated
from agt.workflow.shard_plan import CALIBRATION_VIDEOS


def named_files(paths: list[Path], endings: Collection[str] = VIDEO_ENDINGS) -> dict[str, Path]:
    """The files given, and those in the folders given, under their video names."""
    files: list[Path] = []
    for path in paths:
        found = list(find_files(path, endings).values()) if path.is_dir() else [path]
        if not found or not path.exists():
            raise UserError(f"There is no video at {path}.")
        files += found
    if not files:
        raise UserError("No videos were given.")
    whole = {Path(os.path.abspath(file)): file for file in files}  # noqa: PTH100 (keeps links)
    root = Path(os.path.commonpath([file.parent for file in whole]))
    places = {file.relative_to(root).as_posix(): given for file, given in whole.items()}
    return {name: places[place] for place, name in short_names(places).items()}


def extract_to_folder(
    paths: list[Path], output: Path, overrides: Mapping[str, Any], cores: int | None
) -> pd.DataFrame:
    settings, facts = validated(overrides), FileFacts(output / "_files.json")
    videos = {
        VideoFile(n, path): Fingerprint(facts, path) for n, path in named_files(paths).items()
    }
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
        if differing := [key for key in ours if ours[key] != theirs.get(key)]:
            key = differing[0]
            raise UserError(
                f"{folder} holds features made with {key} {theirs.get(key)}, not {ours[key]}. "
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
