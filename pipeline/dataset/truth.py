"""Labels to score against, from a dataset folder or a bare file, and detections matched to them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from agt.pipeline.dataset.annotations import read_label_file, read_labels
from agt.pipeline.dataset.load import MADE_SPLIT, assemble, video_list
from agt.pipeline.dataset.names import Matcher, bare
from agt.pipeline.dataset.readers.benchmarks import label_files, read_thumos
from agt.pipeline.dataset.readers.detections import THUMOS_CLASSES
from agt.pipeline.dataset.readers.labels import LabelSet
from agt.pipeline.dataset.splits import pins_file
from agt.pipeline.dataset.videos import Video, find_videos
from agt.pipeline.errors import UserError, listing
from agt.pipeline.problems import Problems
from agt.pipeline.settings.config import Config, validated
from agt.pipeline.settings.schema import Settings

BENCHMARK_FILES = {"Charades_v1_*.csv": "charades", "EPIC_100_*.csv": "epic100"}


@dataclass(frozen=True)
class Truth:
    labels: pd.DataFrame
    videos: dict[str, float | None]  # those to score, and their durations
    settings: Settings
    matcher: Matcher  # of every video, in any split
    classes: set[str]  # likewise
    notes: list[str]

    def align(self, detections: pd.DataFrame) -> pd.DataFrame:
        """Spell the detections' names as the labels do, and leave out other splits' videos."""
        names, unknown = {}, []
        for written in detections["video"].unique():
            try:
                names[written] = self.matcher.match(written)
            except UserError:
                unknown.append(written)
        table = detections.assign(video=detections["video"].map(names))
        table = table[table["video"].isin(list(self.videos))].astype({"video": str})
        if len(detections) and table.empty:
            raise UserError(
                f"No detection is in a video that is being scored. They name "
                f"{listing(detections['video'].unique(), 3)}; the labels, "
                f"{listing(self.videos, 3)}."
            )
        if unknown:
            self.notes.append(f"not scored, as the labels do not list them: {listing(unknown)}")
        if self.classes <= set(THUMOS_CLASSES.values()):
            table["label"] = table["label"].replace({str(n): c for n, c in THUMOS_CLASSES.items()})
        strange = set(table["label"].unique()) - self.classes
        if strange and self.settings.score.protocol != "epic100":
            if len(strange) == table["label"].nunique():
                raise UserError(
                    f"No detection has a class that the labels have. They name "
                    f"{listing(sorted(strange), 3)}; the labels, "
                    f"{listing(sorted(self.classes), 3)}."
                )
            self.notes.append(f"classes that the labels do not have: {listing(sorted(strange))}")
        return table


def load_truth(path: Path, split: str | None, overrides: Mapping[str, Any]) -> Truth:
    """Without `split`, the test split is scored; a file that names no splits is scored whole."""
    if not path.exists():
        raise UserError(f"There is no {path}.")
    problems = Problems()
    folder, labels, settings = _labels(path, overrides, problems)
    videos = find_videos(folder, settings, problems) if folder else []
    listed = video_list(folder, problems) if folder else []
    # A benchmark can be scored with few of its videos at hand, or none.
    from_names = bool(settings.preset or not videos)
    if from_names:
        written = {one.video for one in labels.videos + listed} | {
            one.video for one in labels.labels
        }
        videos = [Video(name, name) for name in sorted({bare(name) for name in written})]
    whole = from_names and not any(entry.split for entry in [*labels.videos, *listed])
    pins = pins_file(path.absolute().name)
    dataset = assemble(
        path, videos, labels, listed, settings, problems, pins if pins.exists() else None
    )
    problems.stop_on_errors()
    if whole:
        problems.notes.remove(MADE_SPLIT)
        problems.notes.append(f"{path} names no splits, so all of it is scored")
    chosen = dataset.videos if whole or split == "all" else dataset.split(split or "test")
    if split == "validation" and labels.validation_as and not chosen:
        chosen = dataset.split(labels.validation_as)
    if not chosen:
        raise UserError(f"{path} has no {split or 'test'} split. Choose another with --split.")
    for video in chosen:
        with suppress(UserError):
            video.complete_from_header()
    durations = {video.name: video.duration for video in chosen}
    scored = dataset.labels[dataset.labels["video"].isin(list(durations))]
    matcher = Matcher({video.place: video.name for video in videos})
    classes = set(dataset.labels["label"][~dataset.labels["ignore"]])
    return Truth(scored, durations, settings, matcher, classes, problems.notes)


def _labels(
    path: Path, overrides: Mapping[str, Any], problems: Problems
) -> tuple[Path | None, LabelSet, Settings]:
    """The dataset's folder if there is one, its labels and its settings."""
    folder = path if path.is_dir() else path.parent
    for pattern, preset in BENCHMARK_FILES.items():
        if path.match(pattern) or (path.is_dir() and any(label_files(path, pattern))):
            overrides, path = {"preset": preset, **overrides}, folder
    if not path.is_dir():
        settings = validated(overrides)
        return None, read_label_file(path, settings.labels, problems), settings
    settings = Config(path, overrides).settings()
    labels = read_labels(path, settings, problems) or read_thumos(path, problems)
    if not labels.labels:
        problems.stop_on_errors()
        raise UserError(f"{path} holds no annotations.csv, or other labels that agt can read.")
    return path, labels, settings
