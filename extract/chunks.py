"""Cutting a stream of frames into sections, each with all the frames that its rows need."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

from agt.pipeline.features.recipe import CHUNK, HOP

Frame = TypeVar("Frame")


def row_count(frames: int) -> int:
    """Enough rows to cover the last frame, and at least one."""
    return max(1, math.ceil((frames - CHUNK) / HOP) + 1)


def sections(frames: Iterable[Frame], context: range, rows: int) -> Iterator[list[Frame]]:
    """Yield the frames for up to `rows` rows at a time.

    Row i needs the frames at HOP * i + context. The first and last frames stand in for those
    before and after the video.
    """

    def span(rows: int) -> int:
        return (rows - 1) * HOP + len(context)

    held: list[Frame] = []
    count = done = 0
    for count, frame in enumerate(frames, 1):
        held += [frame] * (1 - context.start if count == 1 else 1)
        if len(held) == span(rows):
            yield held
            held = held[rows * HOP :]
            done += rows
    if left := row_count(count) - done:
        yield held + held[-1:] * (span(left) - len(held))
