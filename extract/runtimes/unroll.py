"""A backbone unrolled over time into operations on single frames, each computed once.

A 3-D convolution is a sum of 2-D ones, its taps. Written that way, taps that fall on padding
drop out. Rows overlap by half, so much of what one row computes on a frame, the row before has
computed already. To find that, each intermediate result is described by a `Pattern`, which says how
it is made from frames at relative times, and a time. Two results with the same pattern and time are
the same numbers, and the later row takes them from the earlier.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from agt.extract.runtimes.layers import Layer
from agt.pipeline.features.backbones import CHUNK, HOP


@dataclass(frozen=True, eq=False)
class Pattern:
    """How a value is made, wherever in time that happens. Equal patterns are one object."""

    kind: str  # a layer's kind, where conv is the sum of its `taps` patterns and the bias
    layer: Layer
    inputs: tuple[Value, ...]  # with times relative to this value's
    taps: tuple[int, ...] = ()  # which of the kernel's time steps


class Value(NamedTuple):
    pattern: Pattern
    time: int  # in frames from the first of the row's chunk

    @property
    def inputs(self) -> list[Value]:
        return [source.later(self.time) for source in self.pattern.inputs]

    def later(self, frames: int) -> Value:
        return Value(self.pattern, self.time + frames)


class Unrolled:
    """What one row needs. In continuous mode, a chunk's neighbours take the place of padding."""

    def __init__(self, last: Layer, continuous: bool) -> None:
        self.continuous = continuous
        self._pattern = cache(Pattern)
        self._value = cache(self._make)
        self.outputs = [self._value(last, time) for time in range(0, CHUNK, last.spacing)]
        self.needed: set[Value] = set()
        waiting = list(self.outputs)
        while waiting:
            if (value := waiting.pop()) not in self.needed:
                self.needed.add(value)
                waiting += value.inputs
        times = [value.time for value in self.needed if value.pattern.kind == "input"]
        self.frames = range(min(times), max(times) + 1)

    def age(self, value: Value) -> int:
        """How many rows ago the value was computed; 0 if this row has to."""
        following = value.later(HOP)
        return 1 + self.age(following) if following in self.needed else 0

    def _make(self, layer: Layer, time: int) -> Value:
        def made(kind: str, inputs: list[Value], at: int = time, taps: tuple = ()) -> Value:
            relative = tuple(source.later(-at) for source in inputs)
            return Value(self._pattern(kind, layer, relative, taps), at)

        if layer.kind not in ("conv", "pool"):
            return made(layer.kind, [self._value(source, time) for source in layer.inputs])
        source = layer.inputs[0]
        times = (time + (tap - layer.pads[0][0]) * source.spacing for tap in range(layer.kernel[0]))
        taps = {
            tap: self._value(source, at)
            for tap, at in enumerate(times)
            if self.continuous or 0 <= at < CHUNK
        }
        if layer.kind == "pool":
            return made("pool", list(taps.values()))
        # Frames have too few channels to fill the processor, so the first layer takes several
        # at once: all that are always in the same chunks.
        groups: dict[int, list[int]] = {}
        for tap, value in taps.items():
            block = 0 if self.continuous else value.time // HOP
            groups.setdefault(block if source.kind == "input" else tap, []).append(tap)
        parts = []
        for group in groups.values():
            frames, kernel = [taps[t] for t in group], tuple(layer.alike[t] for t in group)
            parts.append(made("taps", frames, frames[0].time, kernel))
        return made("conv", parts)
