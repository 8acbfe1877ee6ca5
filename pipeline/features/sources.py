"""Feature sources, each a backbone's input or a folder of arrays, and their shards' stores."""

from dataclasses import replace
from pathlib import Path

from agt.pipeline.digests import code_digest, digest
from agt.pipeline.features.recipe import FeatureRecipe, extraction_code
from agt.pipeline.features.shards import read_info
from agt.pipeline.features.store import ShardStore
from agt.pipeline.media.arrays import ArrayFile
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.settings.features import Imported
from agt.pipeline.settings.section import Section

CALIBRATION_VIDEOS = 4


def recipe_store(root: Path, recipe: FeatureRecipe) -> ShardStore:
    return ShardStore.of_dataset(root, recipe.stream, recipe.key, extraction_code())


def prediction_store(root: Path, recipe: FeatureRecipe) -> ShardStore:
    """It shares its shards with the dataset's store, but puts new ones in a folder of their own."""
    store = recipe_store(root, recipe)
    stored = [read_info(shard).recipe.get("calibration") for shard in store.shards()[:1]]
    if recipe.calibration and stored != [recipe.calibration]:  # other int8 features must not mix
        key = digest(recipe.key, recipe.calibration)
        store = ShardStore.of_dataset(root, recipe.stream, key, store.code)
    return replace(store, name=f"{store.family}predicted-{store.code}")


def array_store(root: Path, source: str, timing: Imported) -> ShardStore:
    key = digest(
        source, timing.model_dump(exclude_defaults=True, exclude={"sources", "with_video"})
    )
    return ShardStore.of_dataset(root, "imported", key, code_digest("extract/arrays.py"))


class Batch(Section):
    """The work of one extraction job."""

    root: Path
    recipes: list[FeatureRecipe]
    videos: list[VideoFile]
    calibrate_on: list[VideoFile]
    timing: Imported
    arrays: dict[str, list[ArrayFile]]  # by source
