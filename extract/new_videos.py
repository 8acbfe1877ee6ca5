"""Features for videos that a model is to predict on, made as those that it was trained on."""

import os
from collections.abc import Callable
from pathlib import Path

from agt.extract.arrays import import_array
from agt.extract.videos import UnreadableVideos, extract_videos
from agt.pipeline.dataset.check.media import row_span
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.shards import read_info
from agt.pipeline.features.sources import prediction_store
from agt.pipeline.machine import cache_folder
from agt.pipeline.media.arrays import ARRAY_ENDINGS, ArrayFile
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.problems import Problems
from agt.pipeline.settings.features import Imported

AS_UNLABELLED = "Put the new files in its dataset, unlabelled, and ask `agt run` for events.csv."
Done = Callable[[str, list], None]  # given a video's name and shards, in any thread


def store_root(model: Path) -> Path:
    """Shards are kept with the dataset's if the model lies in its results, else in the cache."""
    folders = (one / "features" for one in model.resolve().parents if one.parent.name == "results")
    return next((one for one in folders if os.access(one, os.W_OK)), cache_folder() / "features")


def extract_new(
    videos: list[VideoFile],
    recipes: list[FeatureRecipe],
    root: Path,
    cores: int,
    device: str,
    done: Done,
) -> None:
    sources = {prediction_store(root, recipe): recipe for recipe in recipes}
    facts = FileFacts(root / "_files.json")
    prints = {video: facts.video_fingerprint(video) for video in videos}
    waiting = dict(prints)

    def finish(*ready: VideoFile) -> None:
        for video in ready:
            shards = [store.find(prints[video]) for store in sources]
            if all(shards) and waiting.pop(video, None) is not None:
                done(video.name, shards)

    try:
        finish(*videos)
        extract_videos(dict(waiting), sources, cores, device, done=finish)
    except UnreadableVideos:
        finish(*waiting)
        raise
    finally:
        facts.save()
    finish(*waiting)  # those whose stored features were checked, and still hold


def import_new(
    arrays: dict[str, Path], timing: Imported, inputs: int, scratch: Path, done: Done
) -> None:
    if timing.with_video:
        raise UserError(f"This model needs each video together with its features. {AS_UNLABELLED}")
    if any(path.suffix.lower() not in ARRAY_ENDINGS for path in arrays.values()):
        raise UserError(
            "This model was trained on imported features, so it cannot read video: agt does not "
            "know how they were made. Give it features made the same way, or train on videos/."
        )
    if timing.stride is None or (timing.unit == "frames" and timing.fps is None):
        raise UserError(
            "This model's rows were timed by each video's duration or frame rate, which a file of "
            f"features lacks. {AS_UNLABELLED} Or train with imported.stride and imported.window "
            "in seconds."
        )
    problems, span = Problems(), row_span(Video("", ""), timing)
    for name, path in arrays.items():
        with problems.at(path):
            import_array(ArrayFile(name, path, span=span), shard := scratch / "shard.parquet")
            if (width := read_info(shard).width) != inputs:
                raise UserError(f"its rows are {width} wide, not {inputs}")
            done(name, [shard])
    problems.stop_on_errors()
