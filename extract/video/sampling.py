"""Sampling a video by timestamp: the picture on screen at 0, 1 / rate, 2 / rate, ..."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from agt.extract.video.decode import Decoder
from agt.extract.video.resize import FrameResizer
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.media.containers import open_video

ROUNDING = 1e-3  # seconds; Matroska keeps times to the millisecond


@dataclass(frozen=True)
class Sample:
    picture: np.ndarray  # uint8 (size, size, 3)
    following: np.ndarray | None  # the video's own next frame, where it was asked for

    def partner(self, after: "Sample | None") -> np.ndarray:
        """The picture that flow is measured to, given the next sample."""
        return (after or self).picture if self.following is None else self.following


class Sampler:
    """Iterates once over a video's samples. `duration` is known when it has finished."""

    def __init__(
        self, decoder: Decoder, resize: FrameResizer, rate: float, following: bool
    ) -> None:
        self.decoder, self.resize, self.rate, self.following = decoder, resize, rate, following
        self.duration = 0.0
        if not following:
            decoder.wanted = lambda start, end: self._before(end) > self._before(start)

    def _before(self, time: float) -> int:
        """How many samples fall before the time."""
        return math.ceil((time - ROUNDING) * self.rate)

    def __iter__(self) -> Iterator[Sample]:
        taken = 0
        for shown, after in pairwise(chain(self.decoder, [None])):
            assert shown is not None
            self.duration = after.start if after else shown.end
            sample = None
            while taken < self._before(self.duration) or not (taken or after):
                if sample is None:  # frames between samples are never converted
                    following = self.resize((after or shown).frame) if self.following else None
                    sample = Sample(self.resize(shown.frame), following)
                yield sample
                taken += 1


@contextmanager
def sampled(path: Path, recipe: FeatureRecipe, threads: int = 1) -> Iterator[Sampler]:
    with open_video(path) as (container, stream):
        decoder = Decoder(container, stream, threads)
        resize = FrameResizer(recipe.size, recipe.fit, float(stream.sample_aspect_ratio or 1))
        rate = recipe.fps or 1 / decoder.period / (recipe.frame_step or 1)
        # Inception's flow weights were trained on the motion between neighbouring frames.
        following = recipe.stream == "flow" and recipe.backbone == "inception_i3d"
        yield Sampler(decoder, resize, rate, following)
