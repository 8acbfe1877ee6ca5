"""`agt predict`: the workflow's own extraction and detection, on new videos."""

import os
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from agt.eval.exports.predictions import may_hold_work, prediction_files, write_predictions
from agt.extract.arrays import import_array
from agt.extract.previews import shown_frames
from agt.extract.videos import extract_videos
from agt.pipeline.dataset.check.media import row_span
from agt.pipeline.dataset.naming import named_files
from agt.pipeline.dataset.videos import Video
from agt.pipeline.detections import is_event
from agt.pipeline.digests import digest, file_state
from agt.pipeline.errors import UserError
from agt.pipeline.event_files import list_file, write_video_list
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.features.sources import prediction_store
from agt.pipeline.machine import cache_folder, usable_cores
from agt.pipeline.media.arrays import ARRAY_ENDINGS, ArrayFile
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.media.crops import Crop
from agt.pipeline.outputs import Outputs, made_from
from agt.pipeline.problems import Problems
from agt.pipeline.settings.features import Imported
from agt.train.checkpoint import Checkpoint, load_checkpoint
from agt.train.data.features import VideoFeatures
from agt.train.detect import load_detector
from agt.workflow.backbone_files import unpacked

AS_UNLABELLED = "Put the new files in its dataset, unlabelled, and ask `agt run` for events.csv."
Done = Callable[[str, list], None]  # given a video's name and shards


def predict_videos(
    model: Path,
    paths: list[Path],
    output: Path | None,
    *,
    candidates: bool,
    threshold: float | None,
    device: str,
    cores: int | None,
    crop: Crop | None,
    fps: float | None,
    overwrite: bool,
) -> pd.DataFrame:
    checkpoint = load_checkpoint(model)
    imported = any(recipe["stream"] == "imported" for recipe in checkpoint.feature_recipes)
    crop = None if imported else crop or checkpoint.crop()
    files = named_files(paths, arrays=imported)
    videos = {name: VideoFile(name, path, fps, crop) for name, path in files.items()}
    guard = Outputs([model, *files.values()], overwrite, may_hold_work)
    results = output and _Results(
        output, videos, checkpoint.config.labels, guard, listed=not candidates
    )
    if output and imported and output.suffix.lower() == ".mp4":
        raise UserError("This model reads features, so there is no video to draw on.")
    detector, tables, turn = load_detector(checkpoint, device), {}, threading.Lock()

    def done(name: str, shards: list) -> None:
        with turn:
            table = detector.detect(name, video := VideoFeatures(shards))
            if not candidates:
                events = table[
                    is_event(table, checkpoint.threshold if threshold is None else threshold)
                ]
                table = events.sort_values(["start", "end"])
            tables[name] = table
            if results:
                results.add(name, table, video.info.duration)

    try:
        with tempfile.TemporaryDirectory(prefix="agt-") as scratch:
            if imported:
                _import(checkpoint, files, Path(scratch), done)
            else:
                _extract(
                    checkpoint,
                    model,
                    list(videos.values()),
                    Path(scratch),
                    usable_cores(cores),
                    device,
                    done,
                )
    finally:
        if results:
            with turn:
                results.write()
    return pd.concat([tables[name] for name in videos], ignore_index=True)


class _Results:
    """The output, kept up to date as videos finish."""

    def __init__(
        self,
        path: Path,
        videos: dict[str, VideoFile],
        classes: list[str],
        guard: Outputs,
        listed: bool,
    ) -> None:
        self.path, self.videos, self.classes, self.guard = path, videos, classes, guard
        self.files = prediction_files(path, list(videos))
        self.listing = [list_file(path)] * (listed and path.suffix.lower() == ".csv")
        for file in {*self.files.values(), *self.listing}:  # before the long work
            guard.require_free(file)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.tables: dict[str, pd.DataFrame] = {}
        self.durations: dict[str, float] = {}
        self.unwritten: set[Path] = set()
        self.due = 0.0

    def add(self, name: str, table: pd.DataFrame, duration: float) -> None:
        self.tables[name], self.durations[name] = table, duration
        self.unwritten.add(self.files[name])
        if (started := time.monotonic()) >= self.due:
            self.write()
            # One file for all is written again each time, which must not take over the run.
            self.due = started + 10 * (time.monotonic() - started) * (self.files[name] == self.path)

    def write(self) -> None:
        while self.unwritten:
            file = self.unwritten.pop()
            names = [
                name for name in self.videos if self.files[name] == file and name in self.tables
            ]
            table = pd.concat([self.tables[name] for name in names], ignore_index=True)
            source = ""
            if file.suffix.lower() == ".mp4":  # drawing takes minutes, so it is not repeated
                video = self.videos[names[0]]
                source = digest(table.to_csv(), self.classes, file_state(video.path), video.reading)
            if not source or made_from(file) != source:
                write = partial(self._write, table, names, file)
                self.guard.write([file, *self.listing], write, source)

    def _write(self, table: pd.DataFrame, names: list[str], file: Path) -> None:
        durations = {name: self.durations[name] for name in names}
        write_predictions(
            table,
            {name: self.videos[name].path for name in names},
            file,
            classes=self.classes,
            durations=durations,
            frames=lambda name: shown_frames(self.videos[name]),
        )
        if self.listing:
            undone = {name: "not done" for name in self.videos if name not in durations}
            write_video_list(file, table, durations, self.classes, undone=undone)


def _extract(
    checkpoint: Checkpoint,
    model: Path,
    videos: list[VideoFile],
    scratch: Path,
    cores: int,
    device: str,
    done: Done,
) -> None:
    """Shards are kept: with the dataset's if the model lies in its results, else in the cache."""
    folders = (
        folder / "features"
        for folder in model.resolve().parents[:5]
        if folder.parent.name == "results"
    )
    root = next((one for one in folders if os.access(one, os.W_OK)), cache_folder() / "features")
    recipes = [unpacked(values, checkpoint, scratch) for values in checkpoint.feature_recipes]
    sources = {prediction_store(root, recipe): recipe for recipe in recipes}
    facts = FileFacts(root / "_files.json")
    prints = {video: facts.video_fingerprint(video) for video in videos}
    waiting = dict.fromkeys(videos)

    def finish(video: VideoFile) -> None:
        if (
            all(shards := [store.find(prints[video]) for store in sources])
            and waiting.pop(video, 1) is None
        ):
            done(video.name, shards)

    try:
        for video in videos:
            finish(video)
        extract_videos(
            {video: prints[video] for video in waiting}, sources, cores, device, done=finish
        )
    except UserError:
        for video in list(waiting):  # those whose stored features were found still to hold
            finish(video)
        raise
    finally:
        facts.save()
    for video in list(waiting):
        finish(video)


def _import(checkpoint: Checkpoint, arrays: dict[str, Path], scratch: Path, done: Done) -> None:
    timing = Imported(**checkpoint.settings["imported"])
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
            if (width := VideoFeatures([shard]).width) != checkpoint.config.inputs:
                raise UserError(f"its rows are {width} wide, not {checkpoint.config.inputs}")
            done(name, [shard])
    problems.stop_on_errors()
