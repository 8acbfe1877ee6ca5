"""The default recipe's batches: crops of one length, from anywhere in the videos."""

from functools import cached_property

import numpy as np

from agt.train.data.batches import Batches, Sample, collate
from agt.train.data.timeline import Window, node_count, node_features
from agt.train.records import Batch

STRETCH = 1.4  # crops play up to this much faster or slower
VISIBLE = 0.4  # an action is a target if this much of it is inside the crop


class Crops(Batches):
    def draw(self, step: int, seeds: list[int]) -> Batch:
        crops = [self._crop(np.random.default_rng(seed)) for seed in seeds]
        return collate(crops, seeds, self._usual, self.config.nodes)

    @cached_property
    def _usual(self) -> float:
        """How many actions a crop holds, on average."""
        spans = np.minimum(self.durations, self.config.nodes * self.config.node_seconds)
        chances = (self.durations / self.durations.sum() + self.counts / self.counts.sum()) / 2
        return float((self.counts * spans / self.durations) @ chances)

    def _crop(self, rng: np.random.Generator) -> Sample:
        """Half of the crops fall anywhere; half are put on an action, which may be rare."""
        on_action = rng.random() < 0.5
        weights = self.counts if on_action else self.durations
        example = self.data[rng.choice(len(self.data), p=weights / weights.sum())]
        unit = self.config.node_seconds * STRETCH ** rng.uniform(-1, 1)
        span, duration = self.config.nodes * unit, example.video.info.duration
        moment = rng.choice(example.segments).mean() if on_action else rng.uniform(0, duration)
        # A short video still starts at varying times, or its nodes would always be the same.
        latest = max(duration - span, min(duration / 4, 8 * unit) * rng.random())
        window = Window(float(np.clip(moment - span * rng.uniform(0.1, 0.9), 0, latest)), unit)
        nodes = node_count(example.video, window, self.config.nodes)
        whole = window.positions(example.segments)
        inside = whole.clip(0, nodes)
        seen = np.diff(inside)[:, 0] >= np.minimum(VISIBLE * np.diff(whole)[:, 0], nodes / 2)
        features = node_features(example.video, window, nodes)
        ignored = window.positions(example.ignored)
        near = (ignored[:, 1] > 0) & (ignored[:, 0] < nodes)
        return Sample(features, inside[seen], example.classes[seen], ignored[near])
