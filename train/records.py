"""What passes between the sampler, the model, the loss and the detector.

Padding is marked by `mask` False.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from torch import Tensor


class Targets(NamedTuple):
    segments: Tensor  # (batch, actions, 2)
    classes: Tensor  # (batch, actions)
    mask: Tensor  # (batch, actions)
    ignored: (
        Tensor  # (batch, stretches, 2), padded with empty ones: not to be learned as background
    )

    def counts(self, segments: Tensor) -> Tensor:
        """Which of (batch, n, 2) are background if no action: those not mostly in ignored time."""
        own, ignored = segments.detach()[:, :, None], self.ignored[:, None]
        shared = own[..., 1].minimum(ignored[..., 1]) - own[..., 0].maximum(ignored[..., 0])
        return shared.relu().sum(-1) <= (own[..., 0, 1] - own[..., 0, 0]).relu() / 2

    def of_class(self, values: Tensor) -> Tensor:
        """From (batch, queries, classes), the value for each action's class."""
        return values.gather(2, self.classes[:, None].expand(-1, values.shape[1], -1))


class Batch(NamedTuple):
    features: Tensor  # (batch, nodes, width)
    mask: Tensor  # (batch, nodes)
    targets: Targets
    # These make a sample's loss the same in whichever process it falls.
    seeds: list[int]
    usual_actions: float  # in one sample; what the loss is divided by


class Predictions(NamedTuple):
    logits: Tensor  # (batch, queries, classes); the paper's have "no action" last
    segments: Tensor  # (batch, queries, 2)
    mask: Tensor  # (batch, queries)


class Proposals(NamedTuple):
    """A prediction from every node of the context graph."""

    predictions: Predictions
    centres: Tensor  # (nodes,)
    scales: Tensor  # (nodes,), the span of each node
    # (batch, finest nodes, classes + 1): logits that a class is going on there, or, last, that
    # none is. Models from release 0.1 lack the last.
    presence: Tensor


class Output(NamedTuple):
    layers: list[Predictions]  # of the decoder's blocks that are trained
    scores: Tensor  # (batch, queries, classes), from 0 to 1
    segments: Tensor  # (batch, queries, 2)
    edges: Tensor | None = None  # (batch, queries, queries), the last block's, outside training
    proposals: Proposals | None = None


class Segments(NamedTuple):
    """One video's candidates or events."""

    spans: np.ndarray  # (n, 2), in seconds
    classes: np.ndarray
    scores: np.ndarray

    def where(self, kept: np.ndarray) -> Segments:
        return Segments(*(part[kept] for part in self))

    @staticmethod
    def joined(parts: Iterable[Segments]) -> Segments:
        return Segments(*map(np.concatenate, zip(*parts, strict=True)))
