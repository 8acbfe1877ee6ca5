"""Cutting a stream of frames into sections, each with all the frames that its rows need."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from agt.pipeline.features.backbones import CHUNK, HOP, Backbone


def row_count(frames: int, chunk: int = CHUNK) -> int:
    """Enough rows to cover the last frame, and at least one."""
    return max(1, math.ceil((frames - chunk) / HOP) + 1)


def section_length(frames: int, context: range) -> int:
    """The rows in a section of that many frames."""
    return (frames - len(context)) // HOP + 1


def clip_frames(frames: int, backbone: Backbone) -> np.ndarray:
    """Which of a section's frames make up each clip that the backbone is given, (clips, frames).

    A clip of several rows may run past the video's end, where the last frame stands in.
    """
    clips = math.ceil(section_length(frames, range(backbone.chunk)) / backbone.rows)
    numbers = HOP * np.arange(clips * backbone.rows)[:, None] + backbone.seen
    return numbers.reshape(clips, -1).clip(max=frames - 1)


class Cutter[Frame]:
    """Takes frames one by one, and gives back those for up to `rows` rows at a time.

    Row i needs the frames at HOP * i + context. The first and last frames stand in for those
    before and after the video.
    """

    def __init__(self, context: range, rows: int, chunk: int = CHUNK) -> None:
        self.context, self.rows, self.chunk = context, rows, chunk
        self.held: list[Frame] = []
        self.frames = self.done = 0

    def add(self, frame: Frame) -> Iterator[list[Frame]]:
        self.held += [frame] * (1 if self.frames else 1 - self.context.start)
        self.frames += 1
        if len(self.held) == self._span(self.rows):
            section, self.held = self.held, self.held[self.rows * HOP :]
            self.done += self.rows
            yield section

    def finish(self) -> Iterator[list[Frame]]:
        last = self.held[-1:]
        while left := min(row_count(self.frames, self.chunk) - self.done, self.rows):
            yield self.held + last * (self._span(left) - len(self.held))
            self.held = self.held[left * HOP :]
            self.done += left

    def _span(self, rows: int) -> int:
        return (rows - 1) * HOP + len(self.context)


def sections[Frame](frames: Iterable[Frame], context: range, rows: int) -> Iterator[list[Frame]]:
    cutter: Cutter[Frame] = Cutter(context, rows)
    for frame in frames:
        yield from cutter.add(frame)
    yield from cutter.finish()
