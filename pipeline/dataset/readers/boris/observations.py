"""BORIS keeps one clock for all the videos of an observation. This gives each video its own."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from agt.pipeline.dataset.readers.drafts import Mark
from agt.pipeline.dataset.readers.frames.clocks import measured
from agt.pipeline.dataset.readers.labels import SOUND_ENDINGS, Coding, Label, outside
from agt.pipeline.dataset.videos import Video
from agt.pipeline.errors import UserError

SLACK = 1.0  # seconds by which BORIS and the container may disagree about a length
PRECISION = 0.002  # seconds; BORIS rounds times and lengths to the millisecond
DATES = 1e8  # seconds; a time beyond this is a date


class Player(NamedTuple):
    """Files that play one after another. Times are seconds after the first player's start."""

    files: list[str]
    lengths: list[float | None]
    offset: float | None = 0.0  # None where it is not known
    starts: list[float] | None = None  # where the files' own dates place them


@dataclass(frozen=True)
class ObservationClock:
    players: list[Player]
    offset: float = 0.0  # added by BORIS to every event
    interval: tuple[float, float] = (0.0, math.inf)  # what the coder was shown
    total: float | None = None  # of the first player, in old exports that may omit some files

    def __call__(self, labels: list[Label], videos: Mapping[str, Video | None]) -> list[Label]:
        if not self.players[0].starts and any(e.start - self.offset > DATES for e in labels):
            raise UserError("its times are dates, which only the .boris project can place")
        lengths = [self._lengths(player, videos) for player in self.players]
        self._require_all(lengths[0])
        moved = []
        for player, own in zip(self.players, lengths, strict=True):
            starts = player.starts or accumulate(own[:-1], initial=player.offset or 0.0)
            main = player is self.players[0]
            for place, (file, start) in enumerate(zip(player.files, starts, strict=True)):
                if file not in videos:
                    continue
                # What overruns the whole observation is left for the check to report.
                low = -math.inf if main and place == 0 else 0.0
                high = math.inf if main and place == len(own) - 1 else own[place]
                first, last = self.interval
                if player.starts:
                    first, last = (time + start - sum(own[:place]) for time in self.interval)
                if player.offset is None:
                    first = last = 0.0
                else:
                    moved += _within(labels, file, self.offset + start, low, high)
                if not main and sum(lengths[0]) < start + own[place] - SLACK:
                    last = min(last, sum(lengths[0]))
                last = math.inf if last >= start + own[place] - PRECISION else last
                moved += outside(file, round(first - start, 6), round(last - start, 6), "", None)
        return moved

    def _lengths(self, player: Player, videos: Mapping[str, Video | None]) -> list[float]:
        lengths = []
        for file, length in zip(player.files, player.lengths, strict=True):
            video = videos.get(file)
            needed = len(player.files) > 1 or self.total
            if not length and video and needed:
                length = measured(video).duration
            if not length and len(player.files) > 1:
                raise UserError(
                    f"the observation's clock runs on through {file}, whose length is not known. "
                    "Use the .boris project, or an export from a recent BORIS"
                )
            lengths.append(length or math.inf)
        return lengths

    def _require_all(self, lengths: list[float]) -> None:
        if self.total and math.isfinite(known := sum(lengths)):
            excess = self.total - known if len(lengths) == 1 else abs(self.total - known)
            if excess > SLACK * len(lengths):
                raise UserError(
                    f"the observation lasts {self.total:g} s, and the videos with events in it "
                    f"({', '.join(self.players[0].files)}) add up to {known:g} s, so its clock "
                    "cannot be shared out. Use the .boris project, or an export from a recent BORIS"
                )


def _within(labels: list[Label], file: str, origin: float, low: float, high: float) -> list[Label]:
    inside = []
    for label in labels:
        start, end = round(label.start - origin, 6), round(label.end - origin, 6)
        if end <= start:  # a point, or a fault to be reported once
            if low <= start < high:
                inside.append(label._replace(video=file, start=start, end=end))
        elif min(end, high) - max(start, low) >= min(PRECISION, end - start):
            inside.append(label._replace(video=file, start=max(start, low), end=min(end, high)))
    return inside


def observed(
    coding: Coding, clock: ObservationClock, events: list[Label], where: str, mark: Mark | None
) -> list[Label]:
    """Complete an observation's coding, and return its events as that coding's."""
    if mark and mark.video and [len(player.files) for player in clock.players] == [1]:
        player = clock.players[0]._replace(files=[mark.video])
        clock = ObservationClock([player], clock.offset, clock.interval)
    files = [file for player in clock.players for file in player.files]
    coding.videos = {file: where for file in files if not file.lower().endswith(SOUND_ENDINGS)}
    coding.clock, coding.cameras = clock, len(clock.players) > 1
    if mark:
        coding.draft = coding.exclusive = coding.complete = True
        coding.unchanged = mark.fits((event.start, event.end, event.label) for event in events)
    if not coding.videos:
        raise UserError(f"the observation {coding.name!r} is of sound files, with no video")
    return [event._replace(video=next(iter(coding.videos)), coding=coding) for event in events]


def paired(moments: Iterable[tuple[Label, str]]) -> list[Label]:
    """Events from moments in order of time, each a START, STOP, POINT, or STATE for either end."""
    events = []
    waiting: dict[tuple, list[Label]] = defaultdict(list)
    for moment, kind in moments:
        begun = waiting[moment.subject, moment.label, moment.modifier]
        if kind == "POINT":
            events.append(moment)
        elif kind != "START" and begun:
            events.append(begun.pop()._replace(end=moment.start))
        elif kind == "STOP":
            events.append(moment._replace(fault=f"{moment.label!r} stops, but never started"))
        else:
            begun.append(moment)
    for moment in (moment for begun in waiting.values() for moment in begun):
        advice = "In BORIS, check its state events and add the missing one"
        fault = f"{moment.label!r} has a start with no stop. {advice}"
        events.append(moment._replace(fault=fault))
    return sorted(events, key=lambda event: event.start)
