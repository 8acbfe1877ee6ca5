"""Writing events for people and other programs, in the format that a file's ending names."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

from agt.eval.exports.boris import write_boris
from agt.eval.exports.drafts import Recording, is_sealed
from agt.eval.exports.elan import write_elan
from agt.eval.exports.movie import Frames, is_drawn, write_movie
from agt.eval.exports.submissions import write_activitynet
from agt.eval.exports.subtitles import subtitles
from agt.pipeline.detections import write_csv
from agt.pipeline.errors import UserError
from agt.pipeline.files import write_text

ALL_VIDEOS = (".csv", ".json", ".boris")
ONE_VIDEO = (".eaf", ".srt", ".vtt", ".mp4")
PREDICTION_ENDINGS = ALL_VIDEOS + ONE_VIDEO


def prediction_files(path: Path, videos: list[str]) -> dict[str, Path]:
    """Where each video's results go: to `path`, or to a folder of its name."""
    if path.suffix.lower() not in PREDICTION_ENDINGS:
        raise UserError(f"The output's name must end in one of {', '.join(PREDICTION_ENDINGS)}.")
    if path.suffix.lower() in ALL_VIDEOS or len(videos) == 1:
        return dict.fromkeys(videos, path)
    return {video: path.with_suffix("") / f"{video}{path.suffix}" for video in videos}


def write_predictions(
    table: pd.DataFrame,
    videos: Mapping[str, Path],
    path: Path,
    *,
    classes: Iterable[str] = (),
    durations: Mapping[str, float] | None = None,
    frames: Callable[[str], Frames] | None = None,
) -> None:
    """`classes` are all of the model's, found or not. `frames` gives a video's, for an .mp4."""
    files, ending = prediction_files(path, list(videos)), path.suffix.lower()
    if ending == ".csv":
        return write_csv(table, path)
    if ending == ".json":
        return write_activitynet(table, list(videos), path)
    names = list(dict.fromkeys([*classes, *sorted(table["label"].unique())]))
    ordered = table.sort_values(["start", "end"])
    rows = ordered.groupby("video").indices
    recordings = [
        Recording(name, file, (durations or {}).get(name), ordered.iloc[rows.get(name, [])])
        for name, file in videos.items()
    ]
    if ending == ".boris":
        return write_boris(recordings, names, path)
    for recording in recordings:
        target = files[recording.name]
        if ending == ".eaf":
            write_elan(recording, names, target)
        elif ending != ".mp4":
            write_text(target, subtitles(recording.events, ending == ".vtt"))
        elif frames is None:
            raise UserError("An .mp4 is drawn on the video, so it cannot be made from features.")
        else:
            write_movie(recording, names, frames(recording.name), target)


def may_hold_work(path: Path) -> bool:
    """False only if there is no such file, or it shows that it is just as agt wrote it."""
    if not path.exists():
        return False
    if path.is_file() and path.suffix.lower() in (".boris", ".eaf"):
        return not is_sealed(path)
    return not (path.suffix.lower() == ".mp4" and is_drawn(path))
