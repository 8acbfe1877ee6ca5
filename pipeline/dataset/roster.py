"""Which videos a dataset has, and what its lists and label files say about each."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from agt.pipeline.dataset.names import Matcher, VideoFinder, bare, name_prefix
from agt.pipeline.dataset.readers.labels import UNLABELLED, LabelSet
from agt.pipeline.dataset.video_list import Listed
from agt.pipeline.dataset.videos import Video
from agt.pipeline.problems import Problems
from agt.pipeline.segments import difference, merged
from agt.pipeline.settings.schema import Settings


class Roster:
    def __init__(
        self,
        videos: list[Video],
        labels: LabelSet,
        own: list[Listed],
        settings: Settings,
        problems: Problems,
    ) -> None:
        self.labels, self.own, self.settings, self.problems = labels, own, settings, problems
        self.videos = {video.name: video for video in _with_parts(videos, own, problems)}
        places = {video.place: video.name for video in self.videos.values()}
        prefix = name_prefix(settings.preset)
        self.finder = VideoFinder(Matcher(places, prefix), settings.split.exclude, problems)
        self.mentioned: dict[str, str] = {}  # by a label file, and where
        self.listed = self._apply(labels.videos, fixed=None)
        # A benchmark's own files choose its videos and splits; videos.csv can add to their facts.
        fixed = set(self.listed) if settings.preset and self.listed else None
        in_own = self._apply(own, fixed)
        # Outside a benchmark, the user's list chooses among the videos that the labels list.
        self.listed = in_own if own and not settings.preset else self.listed | in_own

    def find(self, written: str, where: str) -> Video | None:
        name = self.finder.find(written, where)
        if written in self.finder.absent and self.settings.split.missing == "miss":
            name = bare(written)
            self.videos.setdefault(name, Video(name, name, absent=True))
        return self.videos.get(name or "")

    def find_labelled(self, written: str, where: str) -> Video | None:
        if video := self.find(written, where):
            self.mentioned.setdefault(video.name, where)
        return video

    def _apply(self, entries: list[Listed], fixed: set[str] | None) -> dict[str, Listed]:
        """Give the videos what a list says of them. Return its first entry for each."""
        seen: dict[str, Listed] = {}
        for entry in entries:
            if fixed and self.finder.matcher.get(entry.video) not in fixed:
                continue
            if not (video := self.find(entry.video, entry.where)):
                continue
            first = seen.setdefault(video.name, entry)
            for column in ("split", "group", "duration", "fps", "crop", "file"):
                values = getattr(first, column), getattr(entry, column)
                if all(values) and values[0] != values[1]:
                    self.problems.error(entry.where, f"{video.name} has two values for {column}")
            video.split = video.split if fixed else entry.split or video.split
            video.group, video.fps = entry.group or video.group, entry.fps or video.fps
            video.stated = video.duration = entry.duration or video.duration
            video.crop, video.subjects = entry.crop or video.crop, video.subjects | entry.subjects
            if entry.labelled:
                video.labelled = [*(video.labelled or []), entry.labelled]
        return seen

    def settle(self, table: pd.DataFrame) -> tuple[list[Video], pd.DataFrame]:
        """The videos to use, with their labelled time, and the labels of those that have any."""
        self.finder.report(self.settings.split.missing)
        gaps = table["ignore"] & (table["label"] == UNLABELLED)
        self._take_labelled_time(table[gaps])
        not_done = set(map(self.finder.matcher.get, self.labels.not_labelled))
        chosen, left_out = [], []
        for name, video in self.videos.items():
            known = name in self.listed or name in self.mentioned
            # A benchmark's download holds many more videos than the benchmark does.
            spare = not known and (self.labels.published or self.settings.preset)
            if name in self.finder.excluded or spare or (video.absent and video.split != "test"):
                left_out += [name] * (not video.absent)
                continue
            if (
                not known
                or video.labelled == []
                or (name in not_done and name not in self.mentioned)
            ):
                video.split = "unlabelled"
            elif name in self.mentioned:
                self._place_labelled(video)
            video.stray, video.corrected = not known, name in self.labels.corrected
            video.crop = video.crop or self.settings.features.crop
            chosen.append(video)
        self.problems.count("videos left out, by split.exclude or the benchmark", left_out)
        for cameras in self.labels.same_scene:
            for name in cameras:
                self.videos[name].subjects = self.videos[name].subjects | {"scene": min(cameras)}
        labelled = [video.name for video in chosen if video.split != "unlabelled"]
        return chosen, table[~gaps & table["video"].isin(labelled)].reset_index(drop=True)

    def _place_labelled(self, video: Video) -> None:
        """Labels that somebody made are never passed over in silence."""
        name, where, corrected = (
            video.name,
            self.mentioned[video.name],
            video.name in self.labels.corrected,
        )
        if video.split == "unlabelled" and corrected:
            self.problems.error(
                where, f"{name} has been corrected: change its split from unlabelled to train"
            )
        elif video.split == "unlabelled":
            self.problems.count("labels not used, as videos.csv calls the video unlabelled", [name])
        elif self.listed and name not in self.listed:
            # Without its group, a new training video could be of a test video's animal.
            if not corrected or any(entry.group for entry in self.own):
                self.problems.error(where, f"{name} has labels, but is not in videos.csv")
            if any(entry.split for entry in self.listed.values()):
                video.split = "train"

    def _take_labelled_time(self, gaps: pd.DataFrame) -> None:
        """What videos.csv says was labelled, less what the label files say was not."""
        for name in self.labels.complete | set(gaps["video"]):
            self.videos[name].labelled = self.videos[name].labelled or [(0, math.inf)]
        stated = [video for video in self.videos.values() if video.labelled]
        rows = [(video.name, *part) for video in stated for part in video.labelled or []]
        if rows:
            parts = merged(pd.DataFrame(rows, columns=["video", "start", "end"]), ["video"])
            own: dict[str, Any] = defaultdict(list)
            for name, start, end in difference(parts, gaps, ["video"]).itertuples(index=False):
                own[name].append((start, end))
            for video in stated:
                video.labelled = own[video.name]


def _with_parts(videos: list[Video], own: list[Listed], problems: Problems) -> list[Video]:
    """A row with a `file` gives a name to that file, or to a crop of it, in the file's place."""
    if not any(entry.file for entry in own):
        return videos
    by_name = {video.name: video for video in videos}
    files, parts, taken = Matcher({v.place: v.name for v in videos}), {}, set()
    for entry in own:
        if not entry.file:
            continue
        own_file, found = files.get(entry.video), files.get(entry.file)
        stems = {
            bare(re.split(r"[\\/]", name)[-1]).casefold() for name in (entry.video, entry.file)
        }
        # Without a crop, a file that is not here may be only a note of where the video came from.
        if entry.crop or not own_file or (found != own_file and (found or len(stems) == 1)):
            with problems.at(entry.where):
                taken |= {name := files.match(entry.file), own_file if not entry.crop else None}
                parts[entry.video] = replace(by_name[name], name=entry.video, place=entry.video)
    named = {files.get(entry.video) for entry in own if entry.video not in parts}
    whole = [video for video in videos if video.name not in taken - named]
    for name in parts.keys() & {video.name for video in whole}:
        problems.error("videos.csv", f"{name} names both a part of one file and another file")
    return sorted([*whole, *parts.values()], key=lambda video: video.place)
