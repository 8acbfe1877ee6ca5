"""Training batches. Each depends only on the seed and the step, so a run can resume exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from agt.train.config import TrainConfig
from agt.train.data.examples import Example
from agt.train.records import Batch, Targets


class Sample(NamedTuple):
    """Times are positions in the sample's window."""

    features: np.ndarray
    segments: np.ndarray
    classes: np.ndarray
    ignored: np.ndarray


class Batches(torch.utils.data.Dataset):
    """Item `step` is this process's share of that step's batch. A recipe says how it is drawn."""

    def __init__(
        self, data: list[Example], config: TrainConfig, seed: int, share: slice = slice(None)
    ) -> None:
        self.data, self.config, self.seed, self.share = data, config, seed, share
        self.durations = np.array([example.video.info.duration for example in data])
        self.counts = np.array([len(example.classes) for example in data])

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.seed, step])
        return self.draw(
            step, rng.integers(2**62, size=self.config.batch_size).tolist()[self.share]
        )

    def draw(self, step: int, seeds: list[int]) -> Batch:
        """A sample for each seed."""
        raise NotImplementedError


def collate(samples: list[Sample], seeds: list[int], usual: float, nodes: int = 1) -> Batch:
    features, segments, classes, ignored = zip(*samples, strict=True)
    targets = Targets(
        _padded(segments, 1, torch.float32)[0],
        *_padded(classes, 1, torch.int64),
        _padded(ignored, 0, torch.float32)[0],
    )
    return Batch(*_padded(features, nodes, torch.float32), targets, seeds, max(usual, 1.0))


def _padded(arrays: Sequence[np.ndarray], least: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    tensors = [torch.as_tensor(array, dtype=dtype) for array in arrays]
    tensors.append(torch.zeros(least, *arrays[0].shape[1:], dtype=dtype))
    values = pad_sequence(tensors, batch_first=True)[:-1]
    return values, torch.arange(values.shape[1]) < torch.tensor([[len(a)] for a in arrays])
