"""`recipe: paper`: whole videos, and one query for each action (docs/model.md)."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from agt.train.config import TrainConfig
from agt.train.data.batches import Batches, Sample, collate
from agt.train.data.examples import Example
from agt.train.data.features import VideoFeatures
from agt.train.data.timeline import Window
from agt.train.model.geometry import iou, take
from agt.train.model.matcher import match
from agt.train.model.paper import PaperModel
from agt.train.recipes.base import Recipe, View
from agt.train.records import Batch, Output

NO_ACTION_WEIGHT = 0.1
REPEATS = 4  # of each row, before rows are drawn


class WholeVideos(Batches):
    def draw(self, step: int, seeds: list[int]) -> Batch:
        chosen = self._similar_lengths(step)
        pairs = zip(chosen[self.share], seeds, strict=True)
        samples = [self._sample(self.data[n], np.random.default_rng(seed)) for n, seed in pairs]
        return collate(samples, seeds, float(self.counts[chosen].mean()))

    def _similar_lengths(self, step: int) -> np.ndarray:
        """An epoch sorts the videos by length, cuts them into batches, and shuffles those."""
        size = self.config.batch_size
        epoch, place = divmod(step, int(self.config.epoch_steps))
        order = np.random.default_rng([self.seed, epoch, 1]).permutation(
            int(self.config.epoch_steps)
        )
        first = min(order[place] * size, max(len(self.data) - size, 0))
        return np.resize(np.argsort(self.durations, kind="stable")[first : first + size], size)

    def _sample(self, example: Example, rng: np.random.Generator) -> Sample:
        info = example.video.info
        drawn = rng.choice(info.rows * REPEATS, min(info.rows, self.config.nodes), replace=False)
        features = example.video.rows(0, info.rows)[np.sort(drawn) // REPEATS]
        place = Window(0, info.duration).positions
        return Sample(features, place(example.segments), example.classes, place(example.ignored))


class PaperRecipe(Recipe):
    batches = WholeVideos

    @staticmethod
    def derive(
        given: dict[str, Any], videos: list[VideoFeatures], labels: pd.DataFrame
    ) -> TrainConfig:
        return TrainConfig(epoch_steps=math.ceil(len(videos) / given["batch_size"]), **given)

    def member(self) -> nn.Module:
        return PaperModel(self.config)

    def loss_sums(self, output: Output, batch: Batch) -> dict[str, Tensor]:
        logits, segments, mask = output.layers[-1]
        targets, config = batch.targets, self.config
        with torch.no_grad():
            pairs = segments[:, :, None], targets.segments[:, None]
            cost = config.l1 * (pairs[0] - pairs[1]).abs().sum(-1) + config.iou * (1 - iou(*pairs))
            matched = match((cost - targets.of_class(logits.softmax(-1)))[None], mask, targets)[0]
        hit, action = matched >= 0, matched.clamp(min=0)
        classes = torch.where(hit, targets.classes.gather(1, action), logits.shape[-1] - 1)
        entropy = functional.cross_entropy(logits.mT, classes, reduction="none")
        actions = min(batch.usual_actions, config.queries)
        weight = actions + NO_ACTION_WEIGHT * (config.queries - actions)  # so it is a weighted mean
        wanted = take(targets.segments, action)
        return {
            "class": (
                entropy * torch.where(hit, 1, NO_ACTION_WEIGHT * targets.counts(segments))
            ).sum()
            * batch.usual_actions
            / weight,
            "l1": config.l1 * ((segments - wanted).abs().sum(-1) * hit).sum(),
            "iou": config.iou * ((1 - iou(segments, wanted)) * hit).sum(),
        }

    def learning_rate(self, step: int) -> float:
        return self.config.lr * (1.0 if step / self.config.steps < 2 / 3 else 0.1)

    def views(self, video: VideoFeatures) -> Iterator[View]:
        count = video.info.rows
        rows = np.linspace(0, count - 1, min(count, self.config.nodes)).round().astype(int)
        yield View(Window(0, video.info.duration), {1: video.rows(0, count)[rows]})

    def candidate_scores(self, scores: Tensor) -> Tensor:
        """A query is one detection, of its likeliest class."""
        return scores * (scores == scores.amax(-1, keepdim=True))

    def node_scores(self, scores: Tensor) -> Tensor:
        """Without the "no action" nodes."""
        return scores.amax(-1) * (scores.amax(-1) > 1 - scores.sum(-1))
