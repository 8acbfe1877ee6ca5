"""Sampling a video by timestamp: the picture on screen at 0, 1 / rate, 2 / rate, ..."""

import math
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from agt.extract.video.decode import FrameSource, TimedFrame, decoded
from agt.extract.video.resize import FrameResizer
from agt.pipeline.features.recipe import FeatureRecipe
from agt.pipeline.media.containers import VideoFile
from agt.pipeline.media.crops import Crop

ROUNDING = 1e-3  # seconds; Matroska keeps times to the millisecond


@dataclass(frozen=True)
class Sample:
    picture: np.ndarray  # uint8 (size, size, 3)
    following: np.ndarray | None  # the video's own next frame, where it was asked for

    def partner(self, after: Sample | None) -> np.ndarray:
        """The picture that flow is measured to, given the next sample."""
        return (after or self).picture if self.following is None else self.following


SKIPPED = Sample(np.empty((0, 0, 3), np.uint8), None)


class Sampler:
    """One rate, size and crop. With `only`, the samples that it does not number are SKIPPED."""

    def __init__(
        self, resize: FrameResizer, rate: float, following: bool, only: Set[int] | None
    ) -> None:
        self.resize, self.rate, self.following, self.only = resize, rate, following, only
        self.taken = 0

    def wants(self, start: float, end: float) -> bool:
        """Whether a frame that is on screen between two times has to be decoded."""
        numbers = range(self._before(start), self._before(end))
        return self.following or any(map(self._wanted, numbers))

    def take(self, shown: TimedFrame, after: TimedFrame | None) -> Iterator[Sample]:
        """The samples that fall on a frame. Most frames have none, and are never converted."""
        sample, end = None, after.start if after else shown.end
        while self.taken < self._before(end) or not (self.taken or after):
            if sample is None and self._wanted(self.taken):
                following = self.resize((after or shown).frame) if self.following else None
                sample = Sample(self.resize(shown.frame), following)
            yield sample or SKIPPED
            self.taken += 1

    def _wanted(self, number: int) -> bool:
        return self.only is None or number in self.only

    def _before(self, time: float) -> int:
        """How many samples fall before the time."""
        return math.ceil((time - ROUNDING) * self.rate)


class SampledVideo:
    """One decoding, for any number of samplers. `duration` is known when it has finished."""

    def __init__(self, decoder: FrameSource) -> None:
        self.decoder, self.duration = decoder, 0.0
        self.samplers: dict[tuple, Sampler] = {}
        decoder.wanted = lambda *span: any(one.wants(*span) for one in self.samplers.values())

    def sampler(
        self, recipe: FeatureRecipe, crop: Crop | None = None, only: frozenset[int] | None = None
    ) -> Sampler:
        """Recipes that see the same pictures share one."""
        rate = recipe.fps or 1 / self.decoder.period / (recipe.frame_step or 1)
        following = bool(recipe.flow_input and recipe.flow_input.to_next_frame)
        resize = FrameResizer(recipe.size, recipe.fit, self.decoder.pixel_aspect, crop)
        key = recipe.size, recipe.fit, crop, rate, following, only
        return self.samplers.setdefault(key, Sampler(resize, rate, following, only))

    def pairs(self) -> Iterator[tuple[Sampler, Sample, Sample | None]]:
        """Each sampler's samples in order, each with the next, if there is one."""
        latest: dict[Sampler, Sample] = {}
        for shown, after in pairwise(chain(self.decoder, [None])):
            assert shown is not None
            self.duration = after.start if after else shown.end
            for sampler in self.samplers.values():
                for sample in sampler.take(shown, after):
                    if sampler in latest:
                        yield sampler, latest[sampler], sample
                    latest[sampler] = sample
        yield from ((sampler, sample, None) for sampler, sample in latest.items())

    def __iter__(self) -> Iterator[Sample]:
        return (sample for _, sample, _ in self.pairs())


@contextmanager
def sampled(video: VideoFile, recipe: FeatureRecipe, threads: int = 1) -> Iterator[SampledVideo]:
    """For one recipe: iterating gives its samples."""
    with decoded(video, threads) as decoder:
        samples = SampledVideo(decoder)
        samples.sampler(recipe, video.crop)
        yield samples
