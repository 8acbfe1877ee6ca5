"""Sampling a video by timestamp: the picture on screen at 0, 1 / rate, 2 / rate, ..."""

import math
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from agt.extract.video.decode import Decoder
from agt.extract.video.flow import optical_flow
from agt.extract.video.resize import FrameResizer
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.media.containers import VideoFile, open_video

ROUNDING = 1e-3  # seconds; Matroska keeps times to the millisecond


@dataclass(frozen=True)
class Sample:
    picture: np.ndarray  # uint8 (size, size, 3)
    following: np.ndarray | None  # the video's own next frame, where it was asked for

    def partner(self, after: "Sample | None") -> np.ndarray:
        """The picture that flow is measured to, given the next sample."""
        return (after or self).picture if self.following is None else self.following


SKIPPED = Sample(np.empty((0, 0, 3), np.uint8), None)


def network_frame(sample: Sample, after: Sample | None, flow: str | None) -> np.ndarray:
    """What a stream takes from a sample: its picture, or with a method, its flow."""
    return optical_flow(sample.picture, sample.partner(after), flow) if flow else sample.picture


class Sampler:
    """Iterates once over a video's samples. `duration` is known when it has finished.

    With `only`, the samples that it does not number are counted but have no picture.
    """

    def __init__(
        self,
        decoder: Decoder,
        resize: FrameResizer,
        rate: float,
        following: bool,
        only: Set[int] | None,
    ) -> None:
        self.decoder, self.resize, self.rate, self.following = decoder, resize, rate, following
        self.only, self.duration = only, 0.0
        if not following:
            decoder.wanted = lambda start, end: any(
                map(self._wanted, range(self._before(start), self._before(end)))
            )

    def _wanted(self, number: int) -> bool:
        return self.only is None or number in self.only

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
                # Frames between samples are never converted.
                if sample is None and self._wanted(taken):
                    following = self.resize((after or shown).frame) if self.following else None
                    sample = Sample(self.resize(shown.frame), following)
                yield sample or SKIPPED
                taken += 1


@contextmanager
def sampled(
    video: VideoFile, recipe: FeatureRecipe, threads: int = 1, only: Set[int] | None = None
) -> Iterator[Sampler]:
    with open_video(video.path) as (container, stream):
        decoder = Decoder(container, stream, threads)
        resize = FrameResizer(recipe.size, recipe.fit, float(stream.sample_aspect_ratio or 1))
        rate = recipe.fps or 1 / decoder.period / (recipe.frame_step or 1)
        # Inception's flow weights were trained on the motion between neighbouring frames.
        following = recipe.stream == "flow" and recipe.backbone == "inception_i3d"
        yield Sampler(decoder, resize, rate, following, only)
