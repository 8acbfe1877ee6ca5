"""A dataset folder, read whole: its videos or features, their splits, and the labels."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from agt.pipeline.annotations import checked_table, named_file, read_labels
from agt.pipeline.containers import read_header
from agt.pipeline.errors import UserError
from agt.pipeline.names import VIDEO_ENDINGS, Matcher, VideoFinder, bare, find_files, short_names
from agt.pipeline.observations import on_own_clocks
from agt.pipeline.presets import PRESETS
from agt.pipeline.problems import Problems
from agt.pipeline.readers.labels import LabelSet, Listed
from agt.pipeline.readers.spreadsheet import read_video_list
from agt.pipeline.settings import Settings
from agt.pipeline.splits import stable_split

SPLITS = ("train", "validation", "test")
MADE_SPLIT = "no split is given (a split column in videos.csv), so one is made"


@dataclass
class Video:
    name: str
    place: str  # its path inside videos/ or features/
    file: Path | None = None
    arrays: tuple[Path, ...] = ()  # features made elsewhere, one file for each stream
    split: str | None = None
    group: str | None = None
    duration: float | None = None
    fps: float | None = None

    def complete_from_header(self) -> None:
        if self.file:
            header = read_header(self.file)
            self.duration, self.fps = self.duration or header.duration, self.fps or header.fps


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


def find_videos(folder: Path, settings: Settings, problems: Problems) -> list[Video]:
    """Where there are features they are used, and the videos only give lengths and links."""
    files = find_files(folder / "videos", VIDEO_ENDINGS)
    arrays = find_files(folder / "features", {".npy"})
    streams: dict[str, dict[str, Path]] = {"rgb": {}, "flow": {}}
    for place, path in arrays.items():
        top, _, rest = place.partition("/")
        streams.get(top.lower(), {})[rest] = path
    wanted = [streams[name] for name in streams if name in settings.features.streams]
    if any(streams.values()) and not any(wanted):
        problems.error(folder / "features", "it has no folder for features.streams")
    parts = [found for found in wanted if found] or [arrays]
    if not arrays:
        return [Video(name, place, files[place]) for place, name in short_names(files).items()]
    originals = Matcher({place: place for place in files})
    videos = []
    for place, name in short_names(sorted(set().union(*parts))).items():
        video = Video(name, place, arrays=tuple(part[place] for part in parts if place in part))
        if len(video.arrays) < len(parts):
            problems.error(video.arrays[0], "the other stream has no file of this name")
        with suppress(UserError):
            video.file = files[originals.match(place)] if files else None
        videos.append(video)
    return videos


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
    named = []
    for label in labels.labels:
        if video := find(label.video, label.where):
            if listed and video.name not in listed:
                finder.refused.add(label.video)
                problems.error(label.where, f"{video.name} has labels, but is not in videos.csv")
            named.append(label._replace(video=video.name))
    chosen = [
        v for v in videos if v.name not in finder.excluded and (not listed or v.name in listed)
    ]
    for name in finder.unused_exclusions:
        problems.error("split.exclude", f"there is no video {name!r}")
    left_out = sorted(set(by_name) - {video.name for video in chosen})
    problems.count("videos left out, being unlisted or in split.exclude", left_out)

    def duration(name: str) -> float | None:
        with suppress(UserError):
            by_name[name].complete_from_header()
        return by_name[name].duration

    table = checked_table(
        on_own_clocks(named, duration, problems), labels.published, settings.labels, problems
    )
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
