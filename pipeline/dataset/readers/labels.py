"""What every reader of labels is given, and what it returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agt.pipeline.dataset.video_list import Listed
from agt.pipeline.dataset.videos import Video
from agt.pipeline.problems import Problems
from agt.pipeline.settings.labels import Labels

# With `ignore`, the label of a stretch that a file says nobody labelled.
UNLABELLED = ""
SOUND_ENDINGS = (".wav", ".mp3", ".flac", ".ogg", ".m4a", ".aac", ".wma", ".aif", ".aiff")

# Turns a coding's labels into seconds on each video's own clock, given its videos as written.
Clock = Callable[[list["Label"], Mapping[str, Video | None]], list["Label"]]


class LabelFile(NamedTuple):
    path: Path
    video: str  # the video that the file is named after, for formats that name none
    settings: Labels
    problems: Problems


@dataclass(eq=False)
class Coding:
    """One person's pass over some videos: a BORIS observation, or one rater's rows of a table."""

    file: Path
    videos: dict[str, str]  # as the file spells them, with or without events, and where it does
    rater: str = ""
    name: str = ""  # of the observation or sheet, in a file that has several
    clock: Clock | None = None  # None where the times are already seconds in the video
    complete: bool = False  # the file shows that the videos were labelled to their ends
    exclusive: bool = False  # it speaks for every class, so nothing else can add to it
    loose: bool = False  # bare rows, which speak only for the stretch that they span
    cameras: bool = False  # its videos show one scene
    draft: bool = False  # agt wrote it, for a person to correct
    unchanged: bool = False  # a draft that still has the events that it was written with


class Label(NamedTuple):
    video: str  # as the file spells it
    start: float
    end: float
    label: str
    where: str  # file and row, for messages
    ignore: bool = False  # a stretch that the benchmark calls ambiguous, or that is UNLABELLED
    coding: Coding | None = None  # None in a benchmark's own files
    subject: str = ""
    modifier: str = ""
    fault: str = ""  # an error, unless the label's rater, subject or class is left out

    @property
    def unlabelled(self) -> bool:
        return self.ignore and self.label == UNLABELLED


def unlabelled(video: str, start: float, end: float, where: str, coding: Coding | None) -> Label:
    return Label(video, start, end, UNLABELLED, where, True, coding)


def outside(video: str, start: float, end: float, where: str, coding: Coding | None) -> list[Label]:
    """What lies before and after the stretch that was labelled."""
    spans = [(0.0, start)] * (start > 0) + [(max(end, 0.0), math.inf)] * math.isfinite(end)
    return [unlabelled(video, *span, where, coding) for span in spans]


@dataclass
class LabelSet:
    labels: list[Label] = field(default_factory=list)
    videos: list[Listed] = field(default_factory=list)
    published: bool = False  # a benchmark's labels, whose flaws are counted and never fatal
    validation_as: str | None = None  # the split that the file's validation videos became
    codings: list[Coding] = field(default_factory=list)
    not_labelled: list[str] = field(default_factory=list)  # as written: listed, but not yet done
    # `label_table` fills in the rest, under the videos' own names.
    used: dict[str, list[Coding]] = field(default_factory=dict)  # whose labels each video has
    complete: set[str] = field(default_factory=set)  # its file shows how far it was labelled
    corrected: set[str] = field(default_factory=set)  # its labels began as a draft
    same_scene: list[set[str]] = field(default_factory=list)  # filmed together

    def names(self) -> set[str]:
        """Every video that has been labelled, with or without events, as written."""
        named = {label.video for label in self.labels} | {one.video for one in self.videos}
        return named.union(*(coding.videos for coding in self.codings))

    def extend(self, other: LabelSet) -> None:
        self.labels += other.labels
        self.videos += other.videos
        self.codings += other.codings
        self.not_labelled += other.not_labelled
        self.published |= other.published
        self.validation_as = self.validation_as or other.validation_as
