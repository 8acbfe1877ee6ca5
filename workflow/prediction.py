"""`agt predict`: the workflow's own extraction and detection, on new videos."""

import tempfile
from pathlib import Path

import pandas as pd

from agt.eval.exports.predictions import prediction_files, write_predictions
from agt.extract.arrays import import_arrays
from agt.extract.videos import UnreadableVideos, extract_videos
from agt.pipeline.dataset.names import VIDEO_ENDINGS
from agt.pipeline.dataset.row_timing import row_span
from agt.pipeline.dataset.videos import Video
from agt.pipeline.detections import is_event
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts, Fingerprint
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.features.shards import read_info
from agt.pipeline.features.store import ShardStore
from agt.pipeline.machine import usable_cores
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.problems import Problems
from agt.pipeline.settings.features import Imported
from agt.train.checkpoint import Checkpoint, load_checkpoint
from agt.train.data.features import open_videos
from agt.train.detect import load_detector
from agt.workflow.extraction import named_files


def predict_videos(
    model: Path,
    paths: list[Path],
    output: Path | None,
    candidates: bool,
    threshold: float | None,
    device: str,
    cores: int | None,
) -> pd.DataFrame:
    checkpoint = load_checkpoint(model)
    imported = checkpoint.feature_recipes[0]["stream"] == "imported"
    videos = named_files(paths, VIDEO_ENDINGS | {".npy"} if imported else VIDEO_ENDINGS)
    if output:  # before the long work
        prediction_files(output, list(videos))
        output.parent.mkdir(parents=True, exist_ok=True)
    failure = None
    with tempfile.TemporaryDirectory(prefix="agt-") as scratch:
        if imported:
            shards = _import(checkpoint, videos, Path(scratch))
        else:
            sources = {
                ShardStore(Path(scratch), str(n), "", str(n)): _recipe(
                    one, checkpoint, Path(scratch)
                )
                for n, one in enumerate(checkpoint.feature_recipes)
            }
            files = {
                VideoFile(n, path): Fingerprint(FileFacts(), path) for n, path in videos.items()
            }
            try:
                extract_videos(files, sources, usable_cores(cores), device, [])
            except UnreadableVideos as error:
                failure = error
            stores = list(sources)
            found = {
                v.name: [store.find(content) for store in stores] for v, content in files.items()
            }
            shards = {n: [Path(s) for s in some if s] for n, some in found.items() if all(some)}
        if failure and not (shards and output):
            raise failure
        table = load_detector(checkpoint, device).detect_all(open_videos(shards))
    if not candidates:
        events = table[is_event(table, checkpoint.threshold if threshold is None else threshold)]
        table = events.sort_values(["video", "start", "end"], ignore_index=True)
    if output:
        write_predictions(table, {name: videos[name] for name in shards}, output)
    if failure:
        raise failure
    return table


def _recipe(values: dict, checkpoint: Checkpoint, scratch: Path) -> FeatureRecipe:
    """The stream's recipe, with the backbone weights that travel in the checkpoint, if any do."""
    path = None
    for name, content in checkpoint.backbone_files.items():
        if Path(name).stem == values["weights"]:
            path = scratch / Path(name).name
            path.write_bytes(content.numpy().tobytes())
    return FeatureRecipe(**values, weights_path=str(path) if path else None)


def _import(
    checkpoint: Checkpoint, arrays: dict[str, Path], scratch: Path
) -> dict[str, list[Path]]:
    if any(path.suffix.lower() != ".npy" for path in arrays.values()):
        raise UserError(
            "This model was trained on imported features, so it cannot read video: agt does not "
            "know how they were made. Give it .npy features made the same way, or train on videos/."
        )
    timing = Imported(**checkpoint.settings["imported"])
    if timing.stride is None or (timing.unit == "frames" and timing.fps is None):
        raise UserError(
            "This model's rows were timed by each video's duration or frame rate, which a .npy "
            "file lacks. Add the new files to its dataset as test videos, or train with "
            "imported.stride and imported.window in seconds."
        )
    problems, shards = Problems(), {}
    for number, (name, path) in enumerate(arrays.items()):
        shards[name] = [scratch / f"{number}.parquet"]
        with problems.at(path):
            import_arrays(name, [path], shards[name][0], None, row_span(Video(name, name), timing))
            width = read_info(shards[name][0]).width
            if width != checkpoint.config.inputs:
                raise UserError(f"its rows are {width} wide, not {checkpoint.config.inputs}")
    problems.stop_on_errors()
    return shards
