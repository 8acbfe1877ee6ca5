"""The Python API, which the commands call. Imports are late, so that `import agt` is instant."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
) -> pd.DataFrame:
    """Write shards for video files, or folders of them, to `output`/rgb and `output`/flow.

    `settings` is like {"features.size": 112}. Videos that are already there are not done again.
    Returns a row for each shard: video, stream, rows, duration and path.
    """
    from agt.workflow.extraction import extract_to_folder

    return extract_to_folder(_paths(videos), Path(output), settings or {}, cores)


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
) -> pd.DataFrame:
    """Find the events in video files, or folders of them: video, start, end, label and score.

    Events score at least `threshold`, by default the model's own. `candidates` gives every
    detection instead. `output` may end in .csv, .json, .eaf, .srt or .vtt.
    """
    from agt.workflow.prediction import predict_videos

    target = None if output is None else Path(output)
    return predict_videos(Path(model), _paths(videos), target, candidates, threshold, device, cores)


def score(
    annotations: PathName,
    detections: PathName | pd.DataFrame,
    output: PathName | None = None,
    *,
    split: str | None = None,
    protocol: str | None = None,
    tiou: Sequence[float] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Score detections against a dataset folder or a file of labels.

    Returns the AP of each class (rows) at each tIoU (columns), so its `mean()` is the mAP.
    Its `attrs` hold all of map.json, which is also written to `output`.
    """
    import logging

    import pandas as pd

    from agt.eval.metrics.scoring import score_detections
    from agt.pipeline.dataset.readers.detections import checked_detections, read_detections
    from agt.pipeline.dataset.truth import load_truth
    from agt.pipeline.files import write_json

    chosen = {"score.protocol": protocol, "score.tiou": None if tiou is None else list(tiou)}
    overrides = {key: value for key, value in chosen.items() if value is not None}
    truth = load_truth(Path(annotations), split, {**(settings or {}), **overrides})
    if isinstance(detections, pd.DataFrame):
        table = truth.align(checked_detections(detections))
    else:
        table = truth.align(read_detections(Path(detections)))
    for note in truth.notes:
        logging.getLogger("agt").warning("note: %s", note)
    result = score_detections(table, truth.labels, truth.videos, truth.settings.score)
    if output is not None:
        write_json(Path(output), result)
    precisions = pd.DataFrame.from_dict(result["per_class"], orient="index")
    precisions.attrs = result
    return precisions


def _paths(given: Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))
