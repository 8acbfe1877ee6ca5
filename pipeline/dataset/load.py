"""A dataset folder, read whole: its videos or features, their splits, and the labels."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import pandas as pd

from agt.pipeline.dataset.annotations import label_table, named_file, read_labels
from agt.pipeline.dataset.readers.labels import LabelSet
from agt.pipeline.dataset.roster import Roster
from agt.pipeline.dataset.splits import group_keys, make_split
from agt.pipeline.dataset.video_list import Listed, read_video_list
from agt.pipeline.dataset.videos import Video, find_videos
from agt.pipeline.errors import UserError
from agt.pipeline.features.fingerprints import FileFacts
from agt.pipeline.problems import Problems
from agt.pipeline.settings.presets import PRESETS
from agt.pipeline.settings.schema import Settings

SPLITS = ("train", "validation", "test")
OVERRUN = 0.05  # seconds by which a label may pass its video's end through rounding


@dataclass(frozen=True)
class Dataset:
    folder: Path
    videos: list[Video]
    labels: pd.DataFrame  # video, start, end, label, where and ignore
    problems: Problems
    published: bool = False  # a benchmark's labels, which count as they were published
    made_split: bool = False
    imported: list[str] = field(default_factory=list)  # the sources in features/

    def split(self, name: str) -> list[Video]:
        return [video for video in self.videos if video.split == name]

    def split_labels(self, name: str) -> pd.DataFrame:
        """Sorted, so that row order changes no model; but THUMOS14's toolkit scores in it."""
        table = self.labels_of(self.split(name)).drop(columns="where")
        ordered = table if name == "test" else table.sort_values(list(table.columns))
        return ordered.reset_index(drop=True)

    def labels_of(self, videos: list[Video]) -> pd.DataFrame:
        """Nothing can be found after a video's end, so a user's labels stop there."""
        table = self.labels[self.labels["video"].isin([video.name for video in videos])]
        if self.published:
            return table
        ends = table["video"].map({video.name: video.duration for video in videos}).astype(float)
        table = table.assign(end=table["end"].mask(table["end"] > ends + OVERRUN, ends))
        return table[table["start"] < table["end"]]

    def groups(self) -> dict[str, str]:
        """For each labelled video, what it has in common with those that must share its split."""
        return group_keys([video for video in self.videos if video.split in SPLITS])

    def testing_on(self, names: Set[str]) -> Self:
        """With these as the test videos, the others trained on, and no unlabelled ones."""
        roles = {"train": "train", "validation": "validation", "test": "train"}
        videos = [
            replace(video, split="test" if video.name in names else roles[video.split])
            for video in self.videos
            if video.split in roles and (video.name in names or not video.absent)
        ]
        return replace(self, videos=videos, problems=Problems(notes=[*self.problems.notes]))


def load_dataset(
    folder: Path, settings: Settings, pins: Path | None = None, facts: FileFacts | None = None
) -> Dataset:
    """Read the folder, gathering its problems. `pins` is for `make_split`."""
    problems = Problems()
    labels = read_labels(folder, settings, problems) if folder.is_dir() else None
    own = video_list(folder, problems)
    written = {entry.file or entry.video for entry in own} | (labels.names() if labels else set())
    videos = find_videos(folder, written, settings, problems)
    if labels is None or not videos:
        raise UserError(_instructions(folder, settings, labels is not None, bool(videos)))
    facts = facts or FileFacts()
    for video in videos:
        video.facts = facts
    return with_splits(assemble(folder, videos, labels, own, settings, problems), settings, pins)


def assemble(
    folder: Path,
    videos: list[Video],
    labels: LabelSet,
    own: list[Listed],
    settings: Settings,
    problems: Problems,
) -> Dataset:
    """Match the labels and the user's `own` list to the videos. It makes no split."""
    roster = Roster(videos, labels, own, settings, problems)
    table = label_table(labels, roster.find_labelled, settings.labels, problems)
    chosen, table = roster.settle(table)
    sources = list(
        dict.fromkeys(
            name for video in sorted(videos, key=lambda v: -len(v.arrays)) for name in video.arrays
        )
    )
    return Dataset(folder, chosen, table, problems, labels.published, imported=sources)


def with_splits(dataset: Dataset, settings: Settings, pins: Path | None) -> Dataset:
    loose = [video for video in dataset.videos if video.split is None]
    if not any(video.split in SPLITS for video in dataset.videos):
        dataset.problems.notes.append(
            "no split is given (a split column in videos.csv), so one is made"
        )
        # A model is not scored on labels that a model drafted, unless their group is tested.
        for video in loose:
            video.split = "train" if video.corrected and not video.group else None
        make_split([video for video in loose if not video.split], settings.split, pins)
        return replace(dataset, made_split=True)
    for video in loose:
        dataset.problems.error(
            dataset.folder, f"{video.name} has no split; give it one in videos.csv"
        )
    return dataset


def video_list(folder: Path, problems: Problems) -> list[Listed]:
    if path := named_file(folder, "videos"):
        with problems.at(path):
            return read_video_list(path, problems)
    return []


def _instructions(folder: Path, settings: Settings, has_labels: bool, has_videos: bool) -> str:
    preset = PRESETS.get(settings.preset or "")
    lines = [f"{folder}/ needs:"]
    if not has_labels:
        lines.append(preset.labels if preset else "annotations.csv   video,start,end,label")
    if not has_videos:
        lines.append("videos/        the videos, at any depth; or instead")
        lines.append("features/      VIDEO.npy for each, and videos.csv with video,duration")
    if settings.preset == "thumos14":
        lines.append("`agt fetch thumos14` downloads them, given the organisers' password.")
    return "\n  ".join(lines)
