"""The Python API, which the commands call. Imports are late, so that `import agt` is instant."""

from __future__ import annotations  # or inspect.signature would look for pandas, and fail

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from agt.pipeline.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

PathName = str | PathLike[str]
Paths = PathName | Iterable[PathName]


def extract(
    videos: Paths,
    output: PathName,
    settings: Mapping[str, Any] | None = None,
    *,
    cores: int | None = None,
    fps: float | None = None,
) -> pd.DataFrame:
    """Write shards for video files, or folders of them, to `output`/rgb and `output`/flow.

    `settings` is like {"features.size": 112}. Videos that are already there are not done again.
    `fps` is the rate of raw streams and folders of frames.
    Returns a row for each shard: video, stream, rows, duration and path.
    """
    from agt.extract.folders import extract_to_folder

    return extract_to_folder(_paths(videos), Path(output), settings or {}, cores, _rate(fps))


def read_features(path: PathName, video: str | None = None) -> pd.DataFrame:
    """Read a shard, a folder of shards, or the `output` of `extract`; all videos or one.

    Returns video, start, end and feature, which holds arrays with the streams side by side.
    """
    from agt.pipeline.features.table import read_feature_table

    return read_feature_table(Path(path), video)


def predict(
    model: PathName,
    videos: Paths,
    output: PathName | None = None,
    *,
    candidates: bool = False,
    threshold: float | None = None,
    device: str = "auto",
    cores: int | None = None,
    crop: str | Sequence[int] | None = None,
    fps: float | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Find the events in video files, or folders of them: video, start, end, label and score.

    With `threshold`, they are the candidates that reach it. `candidates` gives every
    detection instead. `output` may end in .csv, .json, .boris, .eaf, .srt, .vtt or .mp4.
    `crop` is X,Y,W,H in pixels, and `fps` the rate of raw streams and folders of frames.
    """
    from agt.pipeline.settings.config import validated
    from agt.workflow.commands.prediction import predict_videos

    return predict_videos(
        Path(model),
        _paths(videos),
        _path(output),
        candidates=candidates,
        threshold=threshold,
        device=device,
        cores=cores,
        crop=validated({"features.crop": crop}).features.crop,
        fps=_rate(fps),
        overwrite=overwrite,
    )


def score(
    annotations: PathName,
    detections: PathName | pd.DataFrame,
    output: PathName | None = None,
    *,
    split: str | None = None,
    protocol: str | None = None,
    tiou: Sequence[float] | None = None,
    rater: str | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Score detections, or a second rater's labels, against a dataset folder or a file of labels.

    Returns the AP of each class (rows) at each tIoU (columns), so its `mean()` is the mAP.
    Its `attrs` hold all of map.json, which is also written to `output`.
    """
    import pandas as pd

    from agt.eval.files import score_files

    chosen = {"score.protocol": protocol, "score.tiou": None if tiou is None else list(tiou)}
    overrides = {**(settings or {}), **{k: v for k, v in chosen.items() if v is not None}}
    found = detections if isinstance(detections, pd.DataFrame) else Path(detections)
    result = score_files(
        Path(annotations), found, _path(output), split, rater, overrides, overwrite
    )
    precisions = pd.DataFrame.from_dict(result["per_class"], orient="index")
    precisions.attrs = result
    return precisions


def summarise(
    events: PathName | pd.DataFrame,
    output: PathName | None = None,
    *,
    bin: float | None = None,
    by: Literal["video", "group"] = "video",
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Each class's time, share, bouts, mean bout and latency, by video and by `bin` of seconds.

    `events` are a model's, or people's labels: a file in any format, or a dataset folder.
    """
    from agt.eval.files import summarise_files

    given = Path(events) if isinstance(events, str | PathLike) else events
    return summarise_files(given, _path(output), bin, by, settings or {}, overwrite)


def _rate(fps: float | None) -> float | None:
    if fps is not None and not 0 < fps < float("inf"):
        raise UserError(f"The frame rate must be above zero, not {fps:g}.")
    return fps and float(fps)


def _path(given: PathName | None) -> Path | None:
    return None if given is None else Path(given)


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))
