"""Labels to score against, from a dataset folder or a bare file, and detections matched to them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from agt.pipeline.dataset.annotations import read_label_file, read_labels
from agt.pipeline.dataset.check.labels import check_labels
from agt.pipeline.dataset.labelling.second_rater import read_second_rater
from agt.pipeline.dataset.load import assemble, video_list, with_splits
from agt.pipeline.dataset.names import Absent, Matcher, bare, name_prefix
from agt.pipeline.dataset.readers.benchmarks import label_files, read_thumos
from agt.pipeline.dataset.readers.detections import THUMOS_CLASSES
from agt.pipeline.dataset.readers.labels import LabelSet
from agt.pipeline.dataset.splits import pins_file
from agt.pipeline.dataset.videos import Video, find_videos
from agt.pipeline.errors import UserError, listing
from agt.pipeline.problems import Problems
from agt.pipeline.segments import Labelled, difference, labelled_parts
from agt.pipeline.settings.config import Config, validated
from agt.pipeline.settings.schema import Settings

BENCHMARK_FILES = {"Charades_v1_*.csv": "charades", "EPIC_100_*.csv": "epic100"}


@dataclass(frozen=True)
class Truth:
    labels: pd.DataFrame
    videos: dict[str, float | None]  # those to score, and their durations
    labelled: Labelled
    groups: dict[str, str]
    settings: Settings
    matcher: Matcher  # of every video, in any split
    classes: set[str]  # likewise
    notes: list[str]
    source: LabelSet
    scored: dict[str, Video]

    def second_rater(self, path: Path, rater: str | None) -> tuple[Truth, pd.DataFrame]:
        """Another person's labels as detections, and the truth cut to what both labelled."""
        problems = Problems(notes=self.notes)

        def find(written: str, where: str) -> Video | None:
            return self.scored.get(self._name(written) or "")

        second = read_second_rater(path, self.source, find, self.settings.labels, problems, rater)
        problems.stop_on_errors()
        problems.count(
            "videos that the second rater did not label", sorted(set(self.videos) - second.videos)
        )
        both = difference(
            labelled_parts(dict.fromkeys(second.videos), self.labelled),
            second.unlabelled,
            ["video"],
        )
        labelled: dict[str, list] = {name: [] for name in self.videos}
        for name, start, end in both.itertuples(index=False):
            labelled[name].append((start, end))
        return replace(self, labelled=labelled), second.detections

    def _name(self, written: str) -> str | None:
        """A name that could be several videos is an error: its detections must not just vanish."""
        try:
            return self.matcher.match(written)
        except Absent:
            return None

    def align(self, detections: pd.DataFrame) -> pd.DataFrame:
        """Spell the detections' names as the labels do, and leave out other splits' videos."""
        names = {written: self._name(written) for written in detections["video"].unique()}
        unknown = [written for written, name in names.items() if name is None]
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
            spellings = {"".join(name.casefold().split()): name for name in self.classes}
            for name in sorted(strange):  # it would score nothing, and its class be all missed
                if near := spellings.get("".join(name.casefold().split())):
                    raise UserError(f"The detections write {name!r} for the labels' {near!r}.")
            self.notes.append(f"classes that the labels do not have: {listing(sorted(strange))}")
        return table


def load_truth(path: Path, split: str | None, overrides: Mapping[str, Any]) -> Truth:
    """Without `split`, the test split is scored; a file that names no splits is scored whole."""
    if not path.exists():
        raise UserError(f"There is no {path}.")
    problems = Problems()
    folder, labels, settings = _labels(path, overrides, problems)
    listed = video_list(folder, problems) if folder else []
    written = labels.names() | {entry.file or entry.video for entry in listed}
    videos = find_videos(folder, written, settings, problems) if folder else []
    # A benchmark can be scored with few of its videos at hand, or none.
    if from_names := bool(settings.preset or not videos):
        videos = [Video(name, name) for name in sorted(set(map(bare, written)))]
    dataset = assemble(path, videos, labels, listed, settings, problems)
    every = [video for video in dataset.videos if video.split != "unlabelled"]
    if split == "all":
        chosen = every
    elif from_names and not any(video.split for video in every):
        problems.notes.append(f"{path} names no splits, so all of it is scored")
        chosen = every
    else:
        pins = pins_file(path.absolute().name)
        dataset = with_splits(dataset, settings, pins if pins.exists() else None)
        chosen = dataset.split(split or "test")
    problems.stop_on_errors()
    if split == "validation" and labels.validation_as and not chosen:
        chosen = dataset.split(labels.validation_as)
    if not chosen:
        raise UserError(f"{path} has no {split or 'test'} split. Choose another with --split.")
    for video in every:
        with suppress(UserError):
            video.complete_from_header()
    # The workflow's check has not been run here, and labels that stop early would spoil any score.
    check_labels(checked := replace(dataset, problems=Problems()))
    checked.problems.stop_on_errors()
    places = {v.place: v.name for v in [*videos, *dataset.videos]}
    return Truth(
        dataset.labels_of(chosen),
        {video.name: video.duration for video in chosen},
        {video.name: video.labelled for video in chosen if video.labelled is not None},
        {video.name: video.group for video in chosen if video.group},
        settings,
        Matcher(places, name_prefix(settings.preset)),
        set(dataset.labels["label"][~dataset.labels["ignore"]]),
        problems.notes,
        labels,
        {video.name: video for video in chosen},
    )


def dataset_files(path: Path) -> list[Path]:
    """A file, or the tables and settings of a folder: what an output must not replace."""
    return list(label_files(path, "*")) if path.is_dir() else [path]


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
    if not labels.names():
        problems.stop_on_errors()
        raise UserError(f"{path} holds no annotations.csv, or other labels that agt can read.")
    return path, labels, settings
