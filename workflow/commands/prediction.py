"""`agt predict`: the workflow's own extraction and detection, on new videos."""

import tempfile
import threading
from pathlib import Path

import pandas as pd

from agt.eval.exports.predictions import may_hold_work
from agt.eval.exports.running import RunningOutput
from agt.extract.new_videos import extract_new, import_new, store_root
from agt.extract.previews import shown_frames
from agt.pipeline.dataset.naming import named_files
from agt.pipeline.detections import is_event
from agt.pipeline.errors import UserError
from agt.pipeline.machine import usable_cores
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.media.crops import Crop
from agt.pipeline.results.outputs import Outputs
from agt.pipeline.settings.features import Imported
from agt.train.backbone_files import unpacked
from agt.train.checkpoint import load_checkpoint
from agt.train.data.features import VideoFeatures
from agt.train.detect import load_detector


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
    guard = Outputs("predict", [model, *files.values()], overwrite, may_hold_work)
    results = output and RunningOutput(
        output, videos, checkpoint.config.labels, guard, shown_frames, listed=not candidates
    )
    if output and imported and output.suffix.lower() == ".mp4":
        raise UserError("This model reads features, so there is no video to draw on.")
    detector, tables, turn = load_detector(checkpoint, device), {}, threading.Lock()

    def done(name: str, shards: list) -> None:
        with turn:
            table, events = detector.detect(name, video := VideoFeatures(shards))
            if not candidates:
                events = events if threshold is None else table[is_event(table, threshold)]
                table = events.sort_values(["start", "end"])
            tables[name] = table
            if results:
                results.add(name, table, video.info.duration)

    try:
        with tempfile.TemporaryDirectory(prefix="agt-") as scratch:
            if imported:
                timing = Imported(**checkpoint.settings["imported"])
                import_new(files, timing, checkpoint.config.inputs, Path(scratch), done)
            else:
                recipes = [
                    unpacked(one, checkpoint, Path(scratch)) for one in checkpoint.feature_recipes
                ]
                extract_new(
                    [*videos.values()],
                    recipes,
                    store_root(model),
                    usable_cores(cores),
                    device,
                    done,
                )
    finally:
        if results:
            with turn:
                results.write()
    return pd.concat([tables[name] for name in videos], ignore_index=True)
