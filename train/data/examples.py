"""Training batches. Each depends only on the seed and the step, so a run can resume exactly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from agt.train.config import TrainConfig
from agt.train.features import VideoFeatures
from agt.train.records import Batch, Targets
from agt.train.timeline import Window, node_count, node_features

STRETCH = 1.4  # crops play up to this much faster or slower
VISIBLE = 0.4  # an action is a target if this much of it is inside the crop
REPEATS = 4  # of each row, in the paper's sampling


@dataclass(frozen=True)
class Example:
    video: VideoFeatures
    segments: np.ndarray  # (actions, 2), in seconds
    classes: np.ndarray


Sample = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, segments as positions, classes


def trainable(labels: pd.DataFrame, videos: dict[str, VideoFeatures]) -> pd.DataFrame:
    """The labels cut to their videos, without those that are then empty."""
    durations = labels["video"].map({name: video.info.duration for name, video in videos.items()})
    cut = labels.assign(
        start=labels["start"].clip(lower=0), end=labels["end"].clip(upper=durations)
    )
    return cut[(cut["end"] > cut["start"]) & ~cut["ignore"]]


def examples(
    videos: dict[str, VideoFeatures], labels: pd.DataFrame, names: list[str]
) -> list[Example]:
    segments = labels[["start", "end"]].to_numpy(float)
    classes = pd.Index(names).get_indexer(labels["label"])
    rows = labels.groupby("video").indices
    return [
        Example(video, segments[rows.get(name, [])], classes[rows.get(name, [])])
        for name, video in videos.items()
    ]


class Batches(torch.utils.data.Dataset):
    """Item `step` is this process's share of that step's batch."""

    def __init__(
        self, data: list[Example], plan: TrainConfig, seed: int, share: slice = slice(None)
    ) -> None:
        self.data, self.plan, self.seed, self.share = data, plan, seed, share
        self.durations = np.array([example.video.info.duration for example in data])
        self.counts = np.array([len(example.classes) for example in data])

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        seeds = rng.integers(2**62, size=self.plan.batch_size).tolist()[self.share]
        rngs = [np.random.default_rng(seed) for seed in seeds]
        if self.plan.recipe == "paper":
            chosen = self._similar_lengths(step)
            pairs = zip(chosen[self.share], rngs, strict=True)
            samples = [self._whole(self.data[index], rng) for index, rng in pairs]
            return collate(samples, seeds, float(self.counts[chosen].mean()))
        return collate([self._crop(rng) for rng in rngs], seeds, self._usual, self.plan.nodes)

    @cached_property
    def _usual(self) -> float:
        """How many actions a crop holds, on average."""
        spans = np.minimum(self.durations, self.plan.nodes * self.plan.node_seconds)
        chances = (self.durations / self.durations.sum() + self.counts / self.counts.sum()) / 2
        return float((self.counts * spans / self.durations) @ chances)

    def _crop(self, rng: np.random.Generator) -> Sample:
        """Half of the crops fall anywhere; half are put on an action, which may be rare."""
        on_action = rng.random() < 0.5
        weights = self.counts if on_action else self.durations
        example = self.data[rng.choice(len(self.data), p=weights / weights.sum())]
        unit = self.plan.node_seconds * STRETCH ** rng.uniform(-1, 1)
        span, duration = self.plan.nodes * unit, example.video.info.duration
        moment = rng.choice(example.segments).mean() if on_action else rng.uniform(0, duration)
        # A short video still starts at varying times, or its nodes would always be the same.
        latest = max(duration - span, min(duration / 4, 8 * unit) * rng.random())
        window = Window(float(np.clip(moment - span * rng.uniform(0.1, 0.9), 0, latest)), unit)
        nodes = node_count(example.video, window, self.plan.nodes)
        whole = window.positions(example.segments)
        inside = whole.clip(0, nodes)
        seen = np.diff(inside)[:, 0] >= np.minimum(VISIBLE * np.diff(whole)[:, 0], nodes / 2)
        return node_features(example.video, window, nodes), inside[seen], example.classes[seen]

    def _similar_lengths(self, step: int) -> np.ndarray:
        """An epoch sorts the videos by length, cuts them into batches, and shuffles those."""
        size = self.plan.batch_size
        epoch, place = divmod(step, int(self.plan.epoch_steps))
        order = np.random.default_rng([self.seed, epoch, 1]).permutation(int(self.plan.epoch_steps))
        first = min(order[place] * size, max(len(self.data) - size, 0))
        return np.resize(np.argsort(self.durations, kind="stable")[first : first + size], size)

    def _whole(self, example: Example, rng: np.random.Generator) -> Sample:
        info = example.video.info
        drawn = rng.choice(info.rows * REPEATS, min(info.rows, self.plan.nodes), replace=False)
        features = example.video.rows(0, info.rows)[np.sort(drawn) // REPEATS]
        return features, Window(0, info.duration).positions(example.segments), example.classes


def collate(samples: list[Sample], seeds: list[int], usual: float, nodes: int = 1) -> Batch:
    def padded(
        arrays: tuple[np.ndarray, ...], least: int, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        tensors = [torch.as_tensor(array, dtype=dtype) for array in arrays]
        tensors.append(torch.zeros(least, *arrays[0].shape[1:], dtype=dtype))
        values = pad_sequence(tensors, batch_first=True)[:-1]
        return values, torch.arange(values.shape[1]) < torch.tensor([[len(a)] for a in arrays])

    features, segments, classes = zip(*samples, strict=True)
    targets = Targets(padded(segments, 1, torch.float32)[0], *padded(classes, 1, torch.int64))
    return Batch(*padded(features, nodes, torch.float32), targets, seeds, max(usual, 1.0))
