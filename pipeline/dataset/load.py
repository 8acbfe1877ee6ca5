"""A dataset folder, read whole: its videos or features, their splits, and the labels."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from agt.pipeline.dataset.annotations import label_table, named_file, read_labels
from agt.pipeline.dataset.names import (
    VideoFinder,
    bare,
)
from agt.pipeline.dataset.readers.labels import LabelSet
from agt.pipeline.dataset.splits import stable_split
from agt.pipeline.dataset.video_list import Listed, read_video_list
from agt.pipeline.dataset.videos import Video, find_videos
from agt.pipeline.errors import UserError
from agt.pipeline.problems import Problems
from agt.pipeline.settings.presets import PRESETS
from agt.pipeline.settings.schema import Settings

SPLITS = ("train", "validation", "test")
MADE_SPLIT = "no split is given (a split column in videos.csv), so one is made"


@dataclass(frozen=True)
class Dataset:
    folder: Path
    videos: list[Video]
    labels: pd.DataFrame  # annotations.COLUMNS
    problems: Problems

    @property
    def imported(self) -> bool:
        return any(video.arrays for video in self.videos)

    def split(self, name: str) -> list[Video]:
        return [video for video in self.videos if video.split == name]

    def split_labels(self, name: str) -> pd.DataFrame:
        """Sorted, so that row order changes no model; but THUMOS14's toolkit scores in it."""
        chosen = self.labels["video"].isin([video.name for video in self.split(name)])
        table = self.labels[chosen].drop(columns="where")
        ordered = table if name == "test" else table.sort_values(list(table.columns))
        return ordered.reset_index(drop=True)


def load_dataset(folder: Path, settings: Settings, pins: Path | None = None) -> Dataset:
    """Read the folder, gathering its problems. `pins` is for `stable_split`."""
    problems = Problems()
    labels = read_labels(folder, settings, problems) if folder.is_dir() else None
    videos = find_videos(folder, settings, problems)
    if labels is None or not videos:
        raise UserError(_instructions(folder, settings, labels is not None, bool(videos)))
    return assemble(folder, videos, labels, video_list(folder, problems), settings, problems, pins)


def assemble(
    folder: Path,
    videos: list[Video],
    labels: LabelSet,
    own: list[Listed],
    settings: Settings,
    problems: Problems,
    pins: Path | None = None,
) -> Dataset:
    """Match the labels and the user's `own` list to the videos, and split them."""
    by_name = {video.name: video for video in videos}
    finder = VideoFinder(
        {video.place: video.name for video in videos}, settings.split.exclude, problems
    )

    def find(written: str, where: str) -> Video | None:
        return by_name.get(finder.find(written, where) or "")

    listed = _apply_lists(labels.videos, own, bool(settings.preset), find, problems)

    def find_labelled(written: str, where: str) -> Video | None:
        video = find(written, where)
        if video and listed and video.name not in listed:
            finder.refused.add(written)
            problems.error(where, f"{video.name} has labels, but is not in videos.csv")
        return video

    table = label_table(labels, find_labelled, settings.labels, problems)
    chosen = [
        v for v in videos if v.name not in finder.excluded and (not listed or v.name in listed)
    ]
    for name in finder.unused_exclusions:
        problems.error("split.exclude", f"there is no video {name!r}")
    left_out = sorted(set(by_name) - {video.name for video in chosen})
    problems.count("videos left out, being unlisted or in split.exclude", left_out)
    if not any(video.split for video in chosen):
        problems.notes.append(MADE_SPLIT)
        groups = {video.name: video.group or bare(video.place) for video in chosen}
        splits = stable_split(set(groups.values()), settings.split, pins)
        for video in chosen:
            video.split = splits[groups[video.name]]
    for video in chosen:
        if video.split is None:
            problems.error(listed[video.name].where, f"{video.name} has no split")
    return Dataset(folder, chosen, table, problems)


def _apply_lists(
    by_labels: list[Listed],
    own: list[Listed],
    preset: bool,
    find: Callable[[str, str], Video | None],
    problems: Problems,
) -> dict[str, Listed]:
    """Give the videos what the lists say of them. Return the entries of those to use."""
    listed: dict[str, Listed] = {}
    for entries in (by_labels, own):
        # A benchmark's own files choose its videos and splits; videos.csv can add to their facts.
        fixed = preset and bool(by_labels) and entries is own
        seen: dict[str, Listed] = {}
        for entry in entries:
            if fixed and bare(entry.video) not in listed:
                continue
            if video := find(entry.video, entry.where):
                if seen.setdefault(video.name, entry).split != entry.split:
                    problems.error(entry.where, f"{video.name} is in two splits")
                listed[video.name] = entry
                video.split = video.split if fixed else entry.split or video.split
                video.group = entry.group or video.group
                video.duration, video.fps = entry.duration or video.duration, entry.fps or video.fps
    # Outside a benchmark, the user's list chooses among the videos that the labels list.
    return seen if own and not preset else listed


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
